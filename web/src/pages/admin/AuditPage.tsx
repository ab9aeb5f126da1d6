// The audit trail: the user's own, and for an administrator everybody's.
import { useResource } from "../../api/resource";
import { signedIn } from "../../api/session";
import type { AuditEntry, User } from "../../api/types";
import { withQuery } from "../../lib/address";
import { moment, NOTHING } from "../../lib/format";
import { setQuery, useQuery } from "../../lib/router";
import { account as text } from "../../text/account";
import { common } from "../../text/common";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { plainChoices, Select } from "../../ui/fields";
import { Page } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";

const PAGE_SIZE = 50;

export function AuditPage() {
  const { user = "", before } = useQuery();
  const entries = useResource<AuditEntry[]>(withQuery("/audit", { user, before, limit: PAGE_SIZE }), {
    keep: true,
  });
  const users =
    useResource<User[]>(signedIn().caller.user.admin ? "/users" : null).data?.map(({ name }) => name) ?? [];
  const last = entries.data?.[PAGE_SIZE - 1];
  const filter = users.length > 1 && (
    <Select
      label={common.user}
      value={user}
      choices={[["", text.allUsers], ...plainChoices(users)]}
      onChange={(name) => setQuery({ user: name, before: null })}
    />
  );
  return (
    <Page title={shell.audit} about={text.auditAbout} actions={filter}>
      <Loaded from={entries}>
        {(rows) => (
          <Table
            label={shell.audit}
            rows={rows}
            keyOf={({ id }) => id}
            empty={<Empty icon="clock" title={text.noEntries} />}
            columns={[
              { title: text.time, cell: ({ time }) => <span class="muted">{moment(time)}</span> },
              {
                title: common.user,
                cell: (entry) => (
                  <>
                    {entry.user ?? <span class="muted">{text.stranger}</span>}{" "}
                    {entry.for && <span class="muted">{text.actedFor(entry.for)}</span>}
                  </>
                ),
              },
              {
                title: text.action,
                look: "prose",
                cell: ({ action, detail }) => (
                  <>
                    <code>{action}</code> <bdi class="muted">{detail}</bdi>
                  </>
                ),
              },
              {
                title: text.status,
                look: "number",
                cell: ({ status }) => <span class={(status ?? 0) >= 400 ? "wrong" : ""}>{status ?? NOTHING}</span>,
              },
              { title: text.address, minor: true, cell: ({ address }) => address ?? NOTHING },
            ]}
          />
        )}
      </Loaded>
      {(before ?? last) && (
        <div class="row end">
          <Button label={text.newest} disabled={!before} onClick={() => setQuery({ before: null })} />
          <Button label={text.older} disabled={!last} onClick={() => setQuery({ before: last?.id })} />
        </div>
      )}
    </Page>
  );
}

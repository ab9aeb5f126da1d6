// The user's secrets and storage keys. Their values go in and never come out.
import type { ComponentChildren } from "preact";
import { send } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Secret, StorageKey } from "../../api/types";
import { encode } from "../../lib/address";
import { NOTHING } from "../../lib/format";
import { account as text } from "../../text/account";
import { common } from "../../text/common";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { ask, askToDelete, type Answers } from "../../ui/dialogs";
import { Field, TextField, VERBATIM } from "../../ui/fields";
import { Page, Section } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table, type Column } from "../../ui/Table";
import { Status, When } from "../../ui/values";

interface Props<Row> {
  route: string;
  words: { title: string; about: string; add: string; none: string };
  columns?: Column<Row>[];
  fields: (row?: Row) => ComponentChildren;
  body: (answers: Answers) => unknown;
}

function Vault<Row extends Secret>({ route, words, columns = [], fields, body }: Props<Row>) {
  const stored = useResource<Row[]>(route);
  const pathOf = (name: string) => `${route}/${encode(name)}`;
  const edit = (row?: Row) =>
    ask({
      title: row ? text.replaceNamed(row.name) : words.add,
      action: common.save,
      body: (
        <>
          {!row && <TextField label={common.name} name="name" required />}
          {fields(row)}
        </>
      ),
      act: (answers) =>
        send("PUT", pathOf(row?.name ?? answers("name").trim()), body(answers)).then(stored.reload),
    });
  const remove = ({ name }: Row) =>
    askToDelete(name, text.deleteStored, () => send("DELETE", pathOf(name)).then(stored.reload));
  return (
    <Section
      title={words.title}
      about={words.about}
      actions={<Button label={words.add} icon="plus" onClick={() => edit()} />}
    >
      <Loaded from={stored}>
        {(rows) => (
          <Table
            label={words.title}
            rows={rows}
            keyOf={({ name }) => name}
            empty={<Empty icon="lock" title={words.none} />}
            columns={[
              {
                title: common.name,
                look: "prose",
                cell: ({ name, readable }) => (
                  <>
                    <code>{name}</code> {!readable && <Status tone="bad" label={text.unreadable} />}
                  </>
                ),
              },
              ...columns,
              { title: common.modified, cell: (row) => <When time={row.updated_at} /> },
            ]}
            actions={(row) => (
              <>
                <Button label={text.replaceNamed(row.name)} icon="edit" bare onClick={() => edit(row)} />
                <Button label={common.deleteNamed(row.name)} icon="trash" bare onClick={() => remove(row)} />
              </>
            )}
          />
        )}
      </Loaded>
    </Section>
  );
}

function keyFields(key?: StorageKey) {
  return (
    <>
      <TextField label={text.accessKey} name="access_key" required />
      <TextField label={text.secretKey} name="secret" required isSecret />
      <TextField label={text.sessionToken} name="token" placeholder={common.optional} isSecret />
      <div class="fields">
        <TextField
          label={text.endpoint}
          name="endpoint"
          placeholder={common.optional}
          defaultValue={key?.endpoint ?? ""}
        />
        <TextField
          label={text.region}
          name="region"
          placeholder={common.optional}
          defaultValue={key?.region ?? ""}
        />
      </div>
    </>
  );
}

export function SecretsPage() {
  return (
    <Page title={shell.secrets}>
      <Vault<Secret>
        route="/secrets"
        words={{ title: text.secrets, about: text.secretsAbout, add: text.addSecret, none: text.noSecrets }}
        fields={() => (
          <Field label={text.value}>
            {(control) => (
              <textarea class="code masked" name="value" rows={3} required {...VERBATIM} {...control} />
            )}
          </Field>
        )}
        body={(answers) => ({ value: answers("value").replace(/\n$/, "") })}
      />
      <Vault<StorageKey>
        route="/keys"
        words={{ title: text.keys, about: text.keysAbout, add: text.addKey, none: text.noKeys }}
        columns={[
          { title: text.endpoint, minor: true, cell: (key) => key.endpoint ?? NOTHING },
          { title: text.region, minor: true, cell: (key) => key.region ?? NOTHING },
        ]}
        fields={keyFields}
        body={(answers) =>
          Object.fromEntries(
            ["access_key", "secret", "token", "endpoint", "region"].map((name) => [
              name,
              answers(name).trim() || null,
            ]),
          )
        }
      />
    </Page>
  );
}

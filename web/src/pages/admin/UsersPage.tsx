// For administrators: the users, with their quotas.
import { useResource } from "../../api/resource";
import { actFor, OWNER, signedIn } from "../../api/session";
import type { Disk, Hours, User } from "../../api/types";
import { amount, NOTHING } from "../../lib/format";
import { account as text } from "../../text/account";
import { capacity } from "../../text/capacity";
import { common } from "../../text/common";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { Page } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Status, Tag } from "../../ui/values";
import { DiskMeter, QuotaCell } from "../capacity/meters";
import { askToAdd, askToEdit } from "./userDialogs";

export function UsersPage() {
  const users = useResource<User[]>("/users");
  const disks = useResource<Disk[]>(users.data ? "/disks" : null);
  const hours = useResource<{ users: Hours[] }>("/usage?everyone=true");
  const reload = () => [users, disks, hours].forEach((resource) => resource.reload());
  const diskOf = ({ name }: User) => disks.data?.find(({ user }) => user === name);
  const hoursOf = ({ name }: User) => hours.data?.users.find(({ user }) => user === name);
  const diskCell = (user: User) => {
    const disk = diskOf(user);
    return disk ? <DiskMeter disk={disk} /> : NOTHING;
  };
  const actionsOf = (user: User) =>
    user.name !== OWNER && (
      <>
        {user.name !== signedIn().caller.user.name && (
          <Button label={text.actFor} onClick={() => actFor(user.name)} />
        )}
        <Button
          label={text.editNamed(user.name)}
          icon="edit"
          bare
          onClick={() => askToEdit(user, diskOf(user), reload)}
        />
      </>
    );
  return (
    <Page
      title={shell.users}
      about={text.usersAbout}
      actions={
        users.data && <Button label={text.addUser} icon="plus" kind="primary" onClick={() => askToAdd(reload)} />
      }
    >
      <Loaded from={users}>
        {(rows) => (
          <Table
            label={shell.users}
            rows={rows}
            keyOf={({ name }) => name}
            columns={[
              {
                title: common.name,
                cell: ({ name, admin }) => (
                  <>
                    <span class="name">{name}</span> {admin && <Tag label={text.administrator} />}
                  </>
                ),
              },
              { title: text.unixAccount, minor: true, cell: ({ account }) => <code>{account}</code> },
              {
                title: common.state,
                cell: ({ disabled }) =>
                  disabled ? (
                    <Status tone="idle" label={text.disabled} />
                  ) : (
                    <Status tone="good" label={text.active} />
                  ),
              },
              {
                title: capacity.gpusNow,
                look: "number",
                minor: true,
                cell: (user) => amount(hoursOf(user)?.gpus_now ?? 0),
              },
              {
                title: text.computeQuota,
                look: "prose",
                minor: true,
                cell: (user) => (hoursOf(user) ? <QuotaCell quota={hoursOf(user)?.quota} /> : NOTHING),
              },
              { title: text.diskQuota, minor: true, cell: diskCell },
            ]}
            actions={actionsOf}
          />
        )}
      </Loaded>
    </Page>
  );
}

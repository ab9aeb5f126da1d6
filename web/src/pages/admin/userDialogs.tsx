// Adding a user, and changing one.
import { send } from "../../api/client";
import { signedIn } from "../../api/session";
import type { Disk, User } from "../../api/types";
import { size } from "../../lib/format";
import { account as text } from "../../text/account";
import { common } from "../../text/common";
import { shell } from "../../text/shell";
import { ask } from "../../ui/dialogs";
import { Checkbox, TextField } from "../../ui/fields";

export function askToAdd(onDone: () => void): void {
  ask({
    title: text.addUser,
    action: text.addUser,
    body: (
      <>
        <TextField label={shell.userName} name="name" required />
        <TextField label={text.unixAccount} hint={text.unixAccountHint} name="account" />
        <TextField
          label={shell.password}
          hint={text.passwordHint}
          name="password"
          autocomplete="new-password"
          isSecret
        />
        <Checkbox label={text.administrator} name="admin" />
      </>
    ),
    act: (answers) =>
      send("POST", "/users", {
        name: answers("name").trim(),
        account: answers("account").trim() || undefined,
        password: answers("password") || undefined,
        admin: answers("admin") === "on",
      }).then(onDone),
  });
}

function writtenQuota(disk?: Disk): string {
  if (!disk || disk.is_default) return "default";
  return disk.quota === null ? "none" : size(disk.quota);
}

export function askToEdit(user: User, disk: Disk | undefined, onDone: () => void): void {
  const isOther = user.name !== signedIn().caller.user.name;
  const quota = writtenQuota(disk);
  ask({
    title: text.editNamed(user.name),
    action: common.save,
    body: (
      <>
        <TextField label={text.diskQuota} hint={text.diskQuotaHint} name="quota" defaultValue={quota} required />
        {isOther && (
          <>
            <TextField
              label={text.newPassword}
              hint={text.keepPassword}
              name="password"
              autocomplete="new-password"
              isSecret
            />
            <Checkbox label={text.administrator} name="admin" startsChecked={user.admin} />
            <Checkbox label={text.disableHint} name="disabled" startsChecked={user.disabled} />
          </>
        )}
      </>
    ),
    act: async (answers) => {
      const flags = { admin: answers("admin") === "on", disabled: answers("disabled") === "on" };
      const areChanged = flags.admin !== user.admin || flags.disabled !== user.disabled;
      try {
        if (answers("quota") !== quota) await send("PATCH", `/disks/${user.name}`, { quota: answers("quota") });
        if (answers("password"))
          await send("PUT", `/users/${user.name}/password`, { password: answers("password") });
        if (isOther && areChanged) await send("PATCH", `/users/${user.name}`, flags);
      } finally {
        onDone();
      }
    },
  });
}

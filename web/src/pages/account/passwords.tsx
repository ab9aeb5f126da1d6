// The password with which the user signs in, and the one for FTP and SFTP.
import { send } from "../../api/client";
import { useResource } from "../../api/resource";
import { signedIn } from "../../api/session";
import type { Door, FileAccess } from "../../api/types";
import { account as text } from "../../text/account";
import { common } from "../../text/common";
import { Button } from "../../ui/Button";
import { ask, type Answers } from "../../ui/dialogs";
import { TextField } from "../../ui/fields";
import { Facts, Section, type Fact } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { toast } from "../../ui/toasts";
import { Status } from "../../ui/values";

function askForPassword(title: string, needsCurrent: boolean, save: (answers: Answers) => Promise<unknown>): void {
  ask({
    title,
    action: common.save,
    body: (
      <>
        {needsCurrent && (
          <TextField
            label={text.currentPassword}
            name="current"
            autocomplete="current-password"
            required
            isSecret
          />
        )}
        <TextField
          label={text.newPassword}
          hint={text.passwordHint}
          name="password"
          autocomplete="new-password"
          required
          isSecret
        />
        <TextField label={text.repeatPassword} name="again" autocomplete="new-password" required isSecret />
      </>
    ),
    act: async (answers) => {
      if (answers("password") !== answers("again")) throw new Error(text.passwordsDiffer);
      await save(answers);
      toast(text.passwordSaved);
    },
  });
}

export function Password() {
  const { user, actor } = signedIn().caller;
  if (user.password !== "set" || actor !== null) return null;
  const change = () =>
    askForPassword(text.changePassword, true, (answers) =>
      send("PUT", `/users/${user.name}/password`, { password: answers("password"), current: answers("current") }),
    );
  return (
    <Section
      title={text.password}
      about={text.passwordAbout}
      actions={<Button label={text.changePassword} onClick={change} />}
    />
  );
}

function factsOf(scheme: string, user: string, door: Door | null): Fact[] {
  if (!door) return [];
  const name = scheme.toUpperCase();
  return [
    [name, <code key="address">{`${scheme}://${user}@${door.host}:${door.port}`}</code>],
    [`${name} · ${text.fingerprint}`, door.fingerprint && <code>{door.fingerprint}</code>],
  ];
}

export function FilePassword() {
  const access = useResource<FileAccess>("/files/access");
  const set = () =>
    askForPassword(text.setFilePassword, false, (answers) =>
      send("PUT", "/files/password", { password: answers("password") }).then(access.reload),
    );
  const remove = () =>
    ask({
      title: text.askRemoveFilePassword,
      body: <p>{text.sessionsEnd}</p>,
      action: common.remove,
      isDangerous: true,
      act: () => send("DELETE", "/files/password").then(access.reload),
    });
  const isServed = Boolean(access.data?.ftp ?? access.data?.sftp);
  const actions = (
    <>
      {access.data?.has_password && <Button label={common.remove} onClick={remove} />}
      {isServed && <Button label={text.setFilePassword} onClick={set} />}
    </>
  );
  return (
    <Section title={text.filePassword} about={text.fileAbout} actions={actions}>
      <Loaded from={access}>
        {({ user, has_password, ftp, sftp }) => {
          const state = has_password ? (
            <Status tone="good" label={text.isSet} />
          ) : (
            <Status tone="idle" label={text.isNotSet} />
          );
          const facts = [
            [text.filePassword, state] as const,
            ...factsOf("sftp", user, sftp),
            ...factsOf("ftp", user, ftp),
          ];
          return (
            <div class="panel padded">
              {isServed ? <Facts facts={facts} /> : <p class="muted">{text.noDoors}</p>}
            </div>
          );
        }}
      </Loaded>
    </Section>
  );
}

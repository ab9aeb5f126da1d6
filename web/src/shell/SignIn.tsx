// The page for a browser that is not signed in. The address stays, so its view opens afterwards.
import { signIn, type Session } from "../api/session";
import { useTitle } from "../lib/router";
import { shell } from "../text/shell";
import { Button } from "../ui/Button";
import { useSubmit } from "../ui/dialogs";
import { TextField } from "../ui/fields";
import { Notice } from "../ui/states";
import { Copyable } from "../ui/values";
import { Brand } from "./Brand";
import { Preferences } from "./Preferences";

function PasswordForm() {
  const { isBusy, trouble, onSubmit } = useSubmit((answers) =>
    signIn({ user: answers("user").trim(), password: answers("password") }),
  );
  return (
    <form class="stack" onSubmit={onSubmit}>
      <TextField label={shell.userName} name="user" autocomplete="username" required autofocus />
      <TextField label={shell.password} name="password" autocomplete="current-password" required isSecret />
      {trouble && <Notice tone="bad">{trouble}</Notice>}
      <Button label={shell.signIn} kind="primary" submits busy={isBusy} />
      <p class="hint">{shell.askAdministrator}</p>
    </form>
  );
}

export function SignIn({ session }: { session: Extract<Session, { state: "out" | "unreachable" }> }) {
  const method = session.state === "out" ? session.method : null;
  useTitle(shell.signIn);
  return (
    <main class="sign-in">
      <Brand />
      <div class="panel stack">
        <h1>{method ? shell.signInTitle : shell.unreachable}</h1>
        {session.trouble && <Notice tone="warn">{session.trouble}</Notice>}
        {method === "password" && <PasswordForm />}
        {method === "ticket" && (
          <>
            <p>{shell.useTicket}</p>
            <Copyable text="stoker open" />
          </>
        )}
      </div>
      <Preferences />
    </main>
  );
}

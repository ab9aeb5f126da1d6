// The user's own credentials.
import { get } from "../../api/client";
import { OWNER, signedIn } from "../../api/session";
import { joined } from "../../lib/format";
import { account as text } from "../../text/account";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { tell } from "../../ui/dialogs";
import { Page, Section } from "../../ui/layout";
import { Copyable } from "../../ui/values";
import { FilePassword, Password } from "./passwords";
import { Tokens } from "./Tokens";

export function AccountPage() {
  const {
    caller: { user },
    server,
  } = signedIn();
  const showKey = async () =>
    tell(text.sshKey, <Copyable text={(await get<{ key: string }>(`/users/${user.name}/key`)).key} />);
  return (
    <Page
      title={shell.account}
      about={joined(user.name, user.admin && text.administrator, `${text.unixAccount} ${user.account}`)}
    >
      <Tokens />
      <FilePassword />
      <Password />
      {user.name !== OWNER && server.team && (
        <Section
          title={text.sshKey}
          about={text.sshKeyAbout}
          actions={<Button label={text.showKey} onClick={showKey} />}
        />
      )}
    </Page>
  );
}

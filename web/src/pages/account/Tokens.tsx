// The user's API tokens and logins.
import { send } from "../../api/client";
import { useResource } from "../../api/resource";
import { signedIn } from "../../api/session";
import type { Token } from "../../api/types";
import { account as text } from "../../text/account";
import { common } from "../../text/common";
import { Button } from "../../ui/Button";
import { ask, tell } from "../../ui/dialogs";
import { Field, TextField } from "../../ui/fields";
import { Section } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Copyable, Tag, When } from "../../ui/values";

const LIFETIMES_IN_DAYS = [90, 7, 30, 365];

function askToCreate(onDone: () => void): void {
  ask({
    title: text.addToken,
    action: text.addToken,
    body: (
      <>
        <TextField label={common.name} name="name" required />
        <Field label={text.expires}>
          {(control) => (
            <select name="days" {...control}>
              {LIFETIMES_IN_DAYS.map((days) => (
                <option key={days} value={days}>
                  {text.inDays(days)}
                </option>
              ))}
              <option value="">{text.noExpiry}</option>
            </select>
          )}
        </Field>
      </>
    ),
    act: async (answers) => {
      const { secret } = await send<{ secret: string }>("POST", "/tokens", {
        name: answers("name").trim(),
        expires_in: Number(answers("days")) * 86400 || undefined,
      });
      onDone();
      tell(
        text.newToken,
        <>
          <p>{text.newTokenHint}</p>
          <Copyable text={secret} />
        </>,
      );
    },
  });
}

export function Tokens() {
  const tokens = useResource<Token[]>("/tokens");
  const own = signedIn().caller.token?.id;
  const revoke = ({ id, name }: Token) =>
    ask({
      title: text.askRevoke(name),
      body: <p>{text.revokeHint}</p>,
      action: text.revoke,
      isDangerous: true,
      act: () => send("DELETE", `/tokens/${id}`).then(tokens.reload),
    });
  return (
    <Section
      title={text.tokens}
      about={text.tokensAbout}
      actions={<Button label={text.addToken} icon="plus" onClick={() => askToCreate(tokens.reload)} />}
    >
      <Loaded from={tokens}>
        {(rows) => (
          <Table
            label={text.tokens}
            rows={rows}
            keyOf={({ id }) => id}
            empty={<Empty icon="lock" title={text.noTokens} />}
            columns={[
              {
                title: common.name,
                look: "prose",
                cell: ({ id, name }) => (
                  <>
                    <bdi class="strong">{name}</bdi> {id === own && <Tag label={text.thisBrowser} />}
                  </>
                ),
              },
              { title: text.kind, minor: true, cell: ({ kind }) => text.kinds[kind] },
              { title: common.created, minor: true, cell: (token) => <When time={token.created_at} /> },
              {
                title: text.lastUsed,
                minor: true,
                cell: (token) => <When time={token.used_at} otherwise={common.never} />,
              },
              { title: text.expires, cell: (token) => <When time={token.expires_at} otherwise={text.noExpiry} /> },
            ]}
            actions={(token) => token.id !== own && <Button label={text.revoke} onClick={() => revoke(token)} />}
          />
        )}
      </Loaded>
    </Section>
  );
}

// The nodes of all clouds. An administrator can drain them.
import { send } from "../../api/client";
import { useResource, type Upkeep } from "../../api/resource";
import { signedIn } from "../../api/session";
import type { ClusterNode, Nodes as Survey } from "../../api/types";
import { encode } from "../../lib/address";
import { joined, NOTHING } from "../../lib/format";
import { setQuery, useQuery } from "../../lib/router";
import { capacity as text } from "../../text/capacity";
import { common } from "../../text/common";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/dialogs";
import { SearchBox, TextField } from "../../ui/fields";
import { Section } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Meter, Status } from "../../ui/values";
import { Devices } from "./Devices";

/** Other users' jobs change capacity too, and no stream tells of those. */
export const SURVEY: Upkeep = { every: 10_000 };

const TONES = { up: "good", drained: "wait", down: "bad", unknown: "idle" } as const;

function DrainButton({ node, onDone }: { node: ClusterNode; onDone: () => void }) {
  const path = `/clouds/${encode(node.cloud)}/nodes/${encode(node.name)}/drain`;
  if (node.drain) return <Button label={text.resume} onClick={() => send("DELETE", path).then(onDone)} />;
  const askToDrain = () =>
    ask({
      title: text.askDrain(node.name),
      action: text.drain,
      body: (
        <>
          <p>{text.drainHint}</p>
          <TextField label={text.reason} name="reason" placeholder={common.optional} />
        </>
      ),
      act: (answers) => send("PUT", path, { reason: answers("reason") || null }).then(onDone),
    });
  return <Button label={text.drain} onClick={askToDrain} />;
}

function hardwareOf({ devices, driver, cuda }: ClusterNode): string {
  return joined(
    ...devices.map(({ count, model, kind }) => `${count} × ${model ?? kind.toUpperCase()}`),
    driver && `${text.driver} ${driver}`,
    cuda && `CUDA ${cuda}`,
  );
}

export function Nodes() {
  const survey = useResource<Survey>("/nodes", SURVEY);
  const { q = "" } = useQuery();
  const matches = (node: ClusterNode) =>
    [node.name, node.cloud, ...node.holders.map(({ user }) => user)].some((word) =>
      word.toLowerCase().includes(q.toLowerCase()),
    );
  return (
    <Section
      title={text.nodes}
      actions={
        <SearchBox
          label={text.filterNodes}
          value={q}
          onChange={(typed) => setQuery({ q: typed }, { replace: true })}
        />
      }
    >
      <Loaded from={survey}>
        {({ nodes, troubles }) => (
          <>
            {troubles.map(({ cloud, message }) => (
              <Notice key={cloud} tone="warn">
                {cloud}: {message}
              </Notice>
            ))}
            <Table
              label={text.nodes}
              rows={nodes.filter(matches)}
              keyOf={({ cloud, name }) => `${cloud}/${name}`}
              empty={<Empty icon="server" title={text.noNodes} />}
              columns={[
                {
                  title: text.node,
                  cell: (node) => (
                    <>
                      <span class="name">{node.name}</span>
                      <p class="hint">{joined(node.cloud !== node.name && node.cloud, ...node.groups)}</p>
                    </>
                  ),
                },
                {
                  title: common.state,
                  cell: ({ state, drain }) => (
                    <>
                      <Status tone={TONES[state]} label={text.nodeStates[state]} />
                      {drain && <p class="hint cut">{joined(drain.by, drain.reason)}</p>}
                    </>
                  ),
                },
                {
                  title: text.measures.cpus,
                  minor: true,
                  cell: ({ cpus, cpus_free }) =>
                    cpus === null ? NOTHING : <Meter used={cpus - (cpus_free ?? 0)} total={cpus} />,
                },
                {
                  title: text.devices,
                  look: "prose",
                  cell: (node) => (
                    <>
                      <Devices node={node} />
                      <p class="hint">{hardwareOf(node)}</p>
                    </>
                  ),
                },
              ]}
              actions={
                signedIn().caller.user.admin
                  ? (node) => <DrainButton node={node} onDone={survey.reload} />
                  : undefined
              }
            />
          </>
        )}
      </Loaded>
    </Section>
  );
}

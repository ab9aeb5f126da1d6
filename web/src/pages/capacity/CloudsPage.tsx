// What there is to run on, and how much of it is free.
import { send } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Cloud, Queue } from "../../api/types";
import { encode } from "../../lib/address";
import { capacity as text } from "../../text/capacity";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { Page, Section } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/states";
import { Meter, Status, Tag } from "../../ui/values";
import { Capacity } from "./meters";
import { Nodes, SURVEY } from "./Nodes";
import { Queues } from "./Queues";

function CloudCard({ cloud, onChange }: { cloud: Cloud; onChange: () => void }) {
  const troubles = new Set(
    [
      cloud.trouble,
      ...cloud.sites.map(({ name, trouble }) => trouble && trouble !== cloud.trouble && `${name}: ${trouble}`),
    ].filter(Boolean),
  );
  const connect = () => send("POST", `/clouds/${encode(cloud.name)}/connect`).then(onChange);
  return (
    <article class="panel padded stack">
      <div class="row">
        <h3>{cloud.name}</h3>
        {cloud.type !== cloud.name && <Tag label={cloud.type} />}
        <span class="grow" />
        {cloud.trouble ? (
          <Status tone="bad" label={text.unreachable} />
        ) : (
          <Status tone="good" label={text.reachable} />
        )}
      </div>
      {[...troubles].map((trouble, index) => (
        <Notice key={index} tone="warn">
          {trouble}
        </Notice>
      ))}
      {troubles.size > 0 && (
        <div class="row">
          <Button label={text.connect} icon="again" onClick={connect} />
        </div>
      )}
      {cloud.groups.map((group) => (
        <div key={group.name} class="stack">
          {group.name !== null && (
            <strong>
              {text.partition} {group.name}
            </strong>
          )}
          <Capacity of="gpus" total={group.gpus} free={group.gpus_free} />
          <Capacity of="npus" total={group.npus} free={group.npus_free} />
          {(group.nodes > 1 || cloud.cpus === null) && (
            <Meter label={text.busyNodes} used={group.nodes - group.nodes_idle} total={group.nodes} />
          )}
        </div>
      ))}
      <Capacity of="cpus" total={cloud.cpus} free={(cloud.cpus ?? 0) - cloud.cpus_used} />
      <Capacity of="memory" total={cloud.memory} free={(cloud.memory ?? 0) - cloud.memory_used} />
    </article>
  );
}

export function CloudsPage() {
  const queues = useResource<Queue[]>("/queues", SURVEY);
  const clouds = useResource<Cloud[]>("/clouds", SURVEY);
  return (
    <Page title={shell.clouds}>
      <Loaded from={queues}>{(all) => <Queues queues={all} />}</Loaded>
      <Section title={text.clouds}>
        <Loaded from={clouds}>
          {(all) => (
            <div class="cards wide">
              {all.map((cloud) => (
                <CloudCard key={cloud.name} cloud={cloud} onChange={clouds.reload} />
              ))}
            </div>
          )}
        </Loaded>
      </Section>
      <Nodes />
    </Page>
  );
}

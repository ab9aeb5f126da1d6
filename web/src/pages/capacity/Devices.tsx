// Each GPU of a node, with who holds it.
import type { ClusterNode, Holder } from "../../api/types";
import { NOTHING } from "../../lib/format";
import { capacity as text } from "../../text/capacity";

interface Slot {
  id?: number;
  holders: Holder[];
}

/** Stoker knows the ids where it chooses them. Slurm and Kubernetes tell only how many each task has. */
function heldSlots({ holders }: ClusterNode): Slot[] {
  const ids = [...new Set(holders.flatMap(({ devices }) => devices))].sort((a, b) => a - b);
  const unnumbered = holders.filter(({ devices }) => devices.length === 0);
  return [
    ...ids.map((id) => ({ id, holders: holders.filter(({ devices }) => devices.includes(id)) })),
    ...unnumbered.flatMap((holder) =>
      Array.from({ length: Math.ceil(holder.gpus + holder.npus) }, () => ({ holders: [holder] })),
    ),
  ];
}

function HolderName({ holder: { user, job } }: { holder: Holder }) {
  return job === null ? (
    <span>{user}</span>
  ) : (
    <a href={`/jobs/${job}`}>
      {user} #{job}
    </a>
  );
}

export function Devices({ node }: { node: ClusterNode }) {
  const count = node.devices.reduce((sum, kind) => sum + kind.count, 0);
  if (count === 0) return <span class="muted">{NOTHING}</span>;
  const held = heldSlots(node);
  const free = Math.min(Math.floor(node.devices.reduce((sum, kind) => sum + kind.free, 0)), count - held.length);
  const repeat = (times: number, label: string, look: string) =>
    Array.from({ length: times }, (_, index) => (
      <li key={look + String(index)} class={look}>
        {label}
      </li>
    ));
  return (
    <ul class="devices">
      {held.map(({ id, holders }, index) => (
        <li key={index} class="held">
          <span class="muted">{id}</span>
          {holders.map((holder, place) => (
            <HolderName key={place} holder={holder} />
          ))}
        </li>
      ))}
      {repeat(
        count - held.length - free,
        node.state === "up" ? text.takenDevice : text.nodeStates[node.state],
        "taken",
      )}
      {repeat(free, text.freeDevice, "free")}
    </ul>
  );
}

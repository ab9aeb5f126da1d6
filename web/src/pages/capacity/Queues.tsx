// The queues that are open to the user: what is free, on what terms, and the presets.
import { cloudOf } from "../../api/jobs";
import type { Preset, Queue } from "../../api/types";
import { viewAddress } from "../../lib/address";
import { duration, joined } from "../../lib/format";
import { capacity as text } from "../../text/capacity";
import { common } from "../../text/common";
import { LinkButton } from "../../ui/Button";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/states";
import { Tag } from "../../ui/values";
import { textAt } from "../submit/document";
import { Capacity, QuotaMeters } from "./meters";

export function describePreset({ resources }: Preset): string {
  const [gpu, npu, cpu, memory] = ["gpu", "npu", "cpu", "memory"].map((key) => textAt(resources, [key]));
  return joined(gpu && `${gpu} GPU`, npu && `${npu} NPU`, cpu && `${cpu} CPU`, memory);
}

function QueueCard({ queue }: { queue: Queue }) {
  const { name, capacity } = queue;
  const terms = joined(
    cloudOf(queue),
    queue.gpu_model ?? capacity?.models.join(", "),
    capacity?.drivers.length ? `${text.driver} ${capacity.drivers.join(", ")}` : null,
    capacity?.cuda.length ? `CUDA ${capacity.cuda.join(", ")}` : null,
    queue.max_time !== null && text.longest(duration(queue.max_time)),
  );
  return (
    <article class="panel padded stack">
      <div>
        <div class="row">
          <h3>{name}</h3>
          {queue.default && <Tag label={common.default} />}
          <span class="grow" />
          <span class="hint">{text.load(queue.running, queue.waiting)}</span>
        </div>
        {queue.description && <p>{queue.description}</p>}
        <p class="hint">{terms}</p>
      </div>
      {capacity?.trouble && <Notice tone="warn">{capacity.trouble}</Notice>}
      {capacity?.known &&
        (["gpus", "npus", "cpus"] as const).map((measure) => (
          <Capacity key={measure} of={measure} total={capacity[measure]} free={capacity[`${measure}_free`]} />
        ))}
      <QuotaMeters quota={queue.user_quota} owner={text.yourQuota} />
      <QuotaMeters quota={queue.quota} owner={text.queueQuota} />
      <div class="row card-foot">
        <LinkButton label={text.submitHere} icon="plus" href={viewAddress("/submit", { queue: name })} />
        {queue.presets.map((preset) => (
          <LinkButton
            key={preset.name}
            kind="quiet"
            label={`${preset.name}: ${describePreset(preset)}`}
            href={viewAddress("/submit", { queue: name, preset: preset.name })}
          />
        ))}
      </div>
    </article>
  );
}

export function Queues({ queues }: { queues: Queue[] }) {
  if (queues.length === 0) return null;
  return (
    <Section title={text.queues}>
      <div class="cards wide">
        {queues.map((queue) => (
          <QueueCard key={queue.name} queue={queue} />
        ))}
      </div>
    </Section>
  );
}

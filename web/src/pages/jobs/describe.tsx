// A job in a few words, for tables and headings.
import type { Job } from "../../api/types";
import { amount, joined, size } from "../../lib/format";
import { jobs as text } from "../../text/jobs";
import { Tag } from "../../ui/values";

export function resourcesOf(job: Job): string {
  return joined(
    job.gpus > 0 && `${amount(job.gpus)} GPU`,
    job.npus > 0 && `${job.npus} NPU`,
    job.cpu > 0 && `${amount(job.cpu)} CPU`,
    job.memory !== null && size(job.memory),
  );
}

export function KindTag({ job }: { job: Job }) {
  if (job.sweep)
    return (
      <Tag
        label={`${text.sweep} ${job.sweep.succeeded + job.sweep.failed + job.sweep.stopped}/${job.sweep.trials}`}
      />
    );
  if (job.type) return <Tag label={`${text.framework} · ${job.type}`} />;
  if (job.notebook) return <Tag label={text.notebook} />;
  return job.size > 1 ? <Tag label={text.tasks(job.size)} /> : null;
}

/** Why it failed or waits, and otherwise what it runs. */
export function Gist({ job }: { job: Job }) {
  const reason = ["running", "succeeded"].includes(job.state) ? null : (job.finding ?? job.message);
  if (reason === null)
    return (
      <code class="muted" title={job.command}>
        {job.command}
      </code>
    );
  return (
    <span class={job.state === "failed" ? "wrong" : "muted"} title={reason}>
      {reason}
    </span>
  );
}

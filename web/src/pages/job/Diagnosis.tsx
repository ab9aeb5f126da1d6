// Why a job failed or waits, and what to try: what `stoker why` says.
import { useResource } from "../../api/resource";
import type { JobDetails, Why } from "../../api/types";
import { viewAddress } from "../../lib/address";
import { joined, moment } from "../../lib/format";
import { job as text } from "../../text/job";
import { categoryNames } from "../../text/states";
import { LinkButton } from "../../ui/Button";

/** Advice marks what is typed with backquotes. */
function Advice({ advice }: { advice: string }) {
  return (
    <p>{advice.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</p>
  );
}

export function Diagnosis({ job }: { job: JobDetails }) {
  const hasFailed = job.state === "failed";
  const isWanted = hasFailed || (["queued", "pending"].includes(job.state) && job.message !== null);
  const why = useResource<Why>(isWanted ? `/jobs/${job.id}/why` : null, { follows: job.id }).data;
  if (!isWanted) return null;
  const title = hasFailed ? text.whyFailed : text.whyWaiting;
  const task = job.size > 1 ? why?.task : null;
  const context = joined(
    job.finding !== null && job.message,
    job.size > 1 && why?.task_name && text.firstToFail(why.task_name, why.host),
    job.estimated_start && `${text.estimatedStart} ${moment(job.estimated_start)}`,
  );
  return (
    <section class={`panel diagnosis ${hasFailed ? "bad" : "wait"}`} aria-label={title}>
      <div class="heading">
        <div class="grow">
          <h2>{joined(title, job.category && categoryNames[job.category])}</h2>
          <p class="finding">{job.finding ?? job.message}</p>
          {context && <p class="hint">{context}</p>}
        </div>
        {hasFailed && !job.sweep && (
          <LinkButton label={text.openLog} href={viewAddress(`/jobs/${job.id}/logs`, { task })} />
        )}
      </div>
      {why && why.evidence.length > 0 && (
        <pre tabIndex={0} role="group" aria-label={text.evidence}>
          {why.evidence.join("\n")}
        </pre>
      )}
      {why?.advice && (
        <div>
          <h3>{text.advice}</h3>
          <Advice advice={why.advice} />
        </div>
      )}
    </section>
  );
}

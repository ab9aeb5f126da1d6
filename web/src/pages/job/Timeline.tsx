// The states that a job has been through, and how long each lasted.
import { hasEnded } from "../../api/jobs";
import { useResource } from "../../api/resource";
import type { JobDetails, JobEvent } from "../../api/types";
import { moment } from "../../lib/format";
import { job as text } from "../../text/job";
import { Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { Elapsed, JobState, STATE_TONES } from "../../ui/values";

/** Enough for two attempts. The events have all. */
const MOST_STEPS = 10;

function Steps({ events }: { events: JobEvent[] }) {
  const steps = events.filter((event, index) => event.state !== events[index - 1]?.state).slice(-MOST_STEPS);
  return (
    <ol class="panel timeline">
      {steps.map((step, index) => (
        <li key={step.sequence} class={STATE_TONES[step.state]}>
          <JobState state={step.state} />
          <time dateTime={step.time} title={moment(step.time)} class="hint">
            {hasEnded(step) ? (
              moment(step.time)
            ) : (
              <Elapsed of={{ started_at: step.time, ended_at: steps[index + 1]?.time ?? null }} />
            )}
          </time>
        </li>
      ))}
    </ol>
  );
}

export function Timeline({ job }: { job: JobDetails }) {
  const events = useResource<JobEvent[]>(`/jobs/${job.id}/events`, { follows: job.id });
  return (
    <Section title={text.timeline}>
      <Loaded from={events}>{(all) => <Steps events={all} />}</Loaded>
    </Section>
  );
}

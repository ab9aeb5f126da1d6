// A job's tasks and its attempts.
import type { Attempt, JobDetails, State } from "../../api/types";
import { NOTHING, size } from "../../lib/format";
import { common } from "../../text/common";
import { job as text } from "../../text/job";
import { jobs } from "../../text/jobs";
import { causeNames } from "../../text/states";
import { Section } from "../../ui/layout";
import { Table } from "../../ui/Table";
import { Elapsed, JobState, Tag, When } from "../../ui/values";

export function Tasks({ job }: { job: JobDetails }) {
  return (
    <Section title={text.tasks}>
      <Table
        label={text.tasks}
        rows={job.tasks}
        keyOf={(task) => task.rank}
        columns={[
          { title: text.task, cell: (task) => task.name },
          {
            title: common.state,
            cell: (task) => (
              <>
                <JobState state={task.state} /> {task.collateral && <Tag label={text.collateral} />}
              </>
            ),
          },
          { title: common.host, minor: true, cell: (task) => task.host ?? NOTHING },
          job.gpus + job.npus > 0 && {
            title: text.devices,
            minor: true,
            cell: (task) => task.devices.join(", ") || NOTHING,
          },
          {
            title: text.message,
            look: "prose",
            minor: true,
            cell: (task) => <span class="muted">{task.message}</span>,
          },
          { title: text.peakMemory, look: "number", minor: true, cell: (task) => size(task.peak_memory) },
          { title: jobs.duration, look: "number", cell: (task) => <Elapsed of={task} /> },
        ]}
        actions={({ rank, state }) => (
          <>
            {state === "running" && <a href={`/jobs/${job.id}/terminal?task=${rank}`}>{text.terminal}</a>}
            <a href={`/jobs/${job.id}/logs?task=${rank}`}>{text.logs}</a>
          </>
        )}
      />
    </Section>
  );
}

type Row = Omit<Attempt, "ended_at"> & { ended_at: string | null; state?: State };

export function Attempts({ job }: { job: JobDetails }) {
  const earlier: Row[] = job.earlier_attempts ?? [];
  if (earlier.length === 0) return null;
  const current = job.attempt > job.past_attempts ? [{ ...job, message: job.message ?? "" }] : [];
  return (
    <Section title={text.attempts}>
      <Table<Row>
        label={text.attempts}
        rows={[...earlier, ...current]}
        keyOf={(row) => row.attempt}
        columns={[
          { title: text.attempt, cell: (row) => text.attemptNumber(row.attempt) },
          {
            title: text.cause,
            cell: (row) => (row.cause ? causeNames[row.cause] : row.state && <JobState state={row.state} />),
          },
          { title: common.host, minor: true, cell: (row) => row.host ?? NOTHING },
          {
            title: text.message,
            look: "prose",
            minor: true,
            cell: (row) => <span class="muted">{row.message}</span>,
          },
          { title: text.ended, minor: true, cell: (row) => <When time={row.ended_at} /> },
        ]}
        actions={(row) => <a href={`/jobs/${job.id}/logs?attempt=${row.attempt}`}>{text.logs}</a>}
      />
    </Section>
  );
}

// A job's history, oldest first.
import { useResource } from "../../api/resource";
import type { JobDetails, JobEvent } from "../../api/types";
import { withQuery } from "../../lib/address";
import { moment } from "../../lib/format";
import { setQuery, useQuery } from "../../lib/router";
import { common } from "../../text/common";
import { job as text } from "../../text/job";
import { Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { JobState } from "../../ui/values";
import { TaskSelect } from "./tasks";

export function EventsView({ job }: { job: JobDetails }) {
  const { task = "" } = useQuery();
  const events = useResource<JobEvent[]>(withQuery(`/jobs/${job.id}/events`, { task }), {
    follows: job.id,
    keep: true,
  });
  const isGang = job.size > 1 && !job.sweep;
  return (
    <>
      {isGang && (
        <div class="row">
          <TaskSelect tasks={job.tasks} value={task} orAll onChange={(rank) => setQuery({ task: rank })} />
        </div>
      )}
      <Loaded from={events}>
        {(rows) => (
          <Table
            label={text.events}
            rows={rows}
            keyOf={(event) => event.sequence}
            columns={[
              {
                title: text.time,
                cell: (event) => (
                  <span class="muted" title={event.time}>
                    {moment(event.time)}
                  </span>
                ),
              },
              { title: common.state, minor: true, cell: (event) => <JobState state={event.state} /> },
              isGang && { title: text.task, minor: true, cell: (event) => job.tasks[event.task ?? -1]?.name },
              { title: text.message, look: "prose", cell: (event) => event.message },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

// Several jobs side by side: ranked, with their curves overlaid, and what differs between them.
import { get } from "../../api/client";
import { useLoaded } from "../../api/resource";
import type { Job, JobDetails } from "../../api/types";
import { Charts } from "../../chart/Charts";
import { MOST_LINES } from "../../chart/lines";
import { encode } from "../../lib/address";
import { setQuery, useQuery } from "../../lib/router";
import { curves as text } from "../../text/curves";
import { shell } from "../../text/shell";
import { Button, LinkButton } from "../../ui/Button";
import { ask } from "../../ui/dialogs";
import { TextField } from "../../ui/fields";
import { Page, Section } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { CodeChanges } from "./CodeChanges";
import { overlay, useMetricsOf } from "./overlay";
import { Ranking } from "./Ranking";
import { Settings } from "./Settings";

function askToAdd(ids: string[]): void {
  ask({
    title: text.addJob,
    action: text.addJob,
    body: <TextField label={text.jobReference} name="job" required />,
    act: async (answers) =>
      setQuery({ jobs: [...ids, (await get<Job>(`/jobs/${encode(answers("job"))}`)).id].join() }),
  });
}

function Comparison({ jobs }: { jobs: JobDetails[] }) {
  const metrics = useMetricsOf(jobs);
  const charts = overlay(metrics.data ?? [], jobs);
  const [first, second] = jobs;
  return (
    <>
      <Ranking jobs={jobs} charts={charts} />
      <Section title={text.curves}>
        <Loaded from={metrics}>{() => <Charts charts={charts} />}</Loaded>
      </Section>
      <Settings jobs={jobs} />
      {jobs.length === 2 && first?.package && second?.package && <CodeChanges from={first} to={second} />}
    </>
  );
}

export function ComparePage() {
  const ids = [...new Set(useQuery().jobs?.match(/\d+/g))].slice(0, MOST_LINES);
  const load = (signal: AbortSignal) => Promise.all(ids.map((id) => get<JobDetails>(`/jobs/${id}`, signal)));
  const jobs = useLoaded(ids.join(), load, { follows: "jobs", keep: true });
  return (
    <Page
      title={text.comparison}
      actions={
        <Button
          label={text.addJob}
          icon="plus"
          disabled={ids.length === MOST_LINES}
          onClick={() => askToAdd(ids)}
        />
      }
    >
      {ids.length > 0 ? (
        <Loaded from={jobs}>{(all) => <Comparison jobs={all} />}</Loaded>
      ) : (
        <div class="panel">
          <Empty icon="curve" title={text.chooseJobs}>
            <p>{text.chooseJobsHint(MOST_LINES)}</p>
            <LinkButton href="/jobs" label={shell.toJobs} />
          </Empty>
        </div>
      )}
    </Page>
  );
}

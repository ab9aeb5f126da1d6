// The compared jobs in the order of a curve's last value.
import type { Job } from "../../api/types";
import { Swatch } from "../../chart/Chart";
import type { ChartData } from "../../chart/lines";
import { measured, NOTHING } from "../../lib/format";
import { setQuery, useQuery } from "../../lib/router";
import { common } from "../../text/common";
import { curves as text } from "../../text/curves";
import { jobs as jobsText } from "../../text/jobs";
import { Button } from "../../ui/Button";
import { plainChoices, Select } from "../../ui/fields";
import { Table, type Column } from "../../ui/Table";
import { Elapsed, JobLink, JobState } from "../../ui/values";
import { Gist } from "../jobs/describe";
import { labelOf } from "./overlay";

const MOST_COLUMNS = 4;
const BETTER_WHEN_HIGH = /acc|score|reward|f1|auc|bleu|precision|recall|iou/i;

export function Ranking({ jobs, charts }: { jobs: Job[]; charts: ChartData[] }) {
  const names = charts.map(({ name }) => name);
  const { by = names[0] ?? "", order = BETTER_WHEN_HIGH.test(by) ? "highest" : "lowest" } = useQuery();
  const lastOf = (job: Job, curve: string) =>
    charts.find(({ name }) => name === curve)?.lines.find(({ colour }) => jobs[colour] === job)?.curve.last;
  const badness = (job: Job) => {
    const value = lastOf(job, by);
    return typeof value === "number" ? value * (order === "highest" ? -1 : 1) : Number.MAX_VALUE;
  };
  const ranked = jobs.toSorted((a, b) => badness(a) - badness(b));
  const valueColumn = (name: string): Column<Job> => ({
    title: name,
    look: "number",
    minor: name !== by,
    cell: (job) => <span class={name === by ? "strong" : ""}>{measured(lastOf(job, name) ?? NOTHING, 5)}</span>,
  });
  const remove = (job: Job) =>
    setQuery({
      jobs: jobs
        .filter((other) => other !== job)
        .map(({ id }) => id)
        .join(),
    });
  return (
    <div class="stack">
      {names.length > 0 && (
        <div class="row">
          <span class="muted">{text.rankBy}</span>
          <Select
            label={text.rankBy}
            value={by}
            choices={plainChoices(names)}
            onChange={(name) => setQuery({ by: name, order: null })}
          />
          <Select
            label={text.order}
            value={order}
            choices={[
              ["lowest", text.lowestFirst],
              ["highest", text.highestFirst],
            ]}
            onChange={(chosen) => setQuery({ order: chosen })}
          />
        </div>
      )}
      <Table
        label={text.comparison}
        rows={ranked}
        keyOf={({ id }) => id}
        columns={[
          {
            title: text.rank,
            look: "number",
            cell: (job) => <span class="muted">{ranked.indexOf(job) + 1}</span>,
          },
          {
            title: common.name,
            cell: (job) => (
              <>
                <Swatch colour={jobs.indexOf(job)} /> <JobLink id={job.id} name={labelOf(job, jobs)} />
              </>
            ),
          },
          ...[...new Set([by, ...names])].filter(Boolean).slice(0, MOST_COLUMNS).map(valueColumn),
          { title: common.state, cell: (job) => <JobState state={job.state} /> },
          { title: jobsText.details, look: "wide", minor: true, cell: (job) => <Gist job={job} /> },
          { title: jobsText.duration, look: "number", minor: true, cell: (job) => <Elapsed of={job} /> },
        ]}
        actions={(job) => (
          <Button label={text.removeJob(job.name)} icon="close" bare onClick={() => remove(job)} />
        )}
      />
    </div>
  );
}

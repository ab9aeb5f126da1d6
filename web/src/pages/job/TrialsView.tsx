// A sweep's trials, the best first, with their parameters and their curves.
import { useResource } from "../../api/resource";
import type { Job, JobDetails, Sweep } from "../../api/types";
import { Swatch } from "../../chart/Chart";
import { Charts } from "../../chart/Charts";
import { MOST_LINES } from "../../chart/lines";
import { withQuery } from "../../lib/address";
import { measured, NOTHING } from "../../lib/format";
import { setQuery, useQuery, wholeNumber } from "../../lib/router";
import { common } from "../../text/common";
import { curves as text } from "../../text/curves";
import { jobs } from "../../text/jobs";
import { stateNames } from "../../text/states";
import { Section } from "../../ui/layout";
import { Pager } from "../../ui/Pager";
import { Empty, Loaded } from "../../ui/states";
import { Table, type Column } from "../../ui/Table";
import { Elapsed, JobLink, JobState, Meter, Tag } from "../../ui/values";
import { overlay, useMetricsOf } from "../compare/overlay";
import { Gist } from "../jobs/describe";
import { SelectionBar, useSelection } from "../jobs/selection";
import { Diagnosis } from "./Diagnosis";

const PAGE_SIZE = 20;

function Summary({ sweep }: { sweep: Sweep }) {
  const objective = sweep.objective && (sweep.maximize ? text.maximize : text.minimize)(sweep.objective);
  return (
    <div class="panel padded figures">
      <Meter label={text.progress} used={sweep.succeeded + sweep.failed + sweep.stopped} total={sweep.trials} />
      {objective && (
        <p>
          <span>{text.objective}</span>
          {objective}
        </p>
      )}
      {(["succeeded", "stopped", "failed"] as const).map((state) => (
        <p key={state}>
          <span>{stateNames[state]}</span>
          {sweep[state]}
        </p>
      ))}
    </div>
  );
}

function parameterColumns(trials: Job[]): Column<Job>[] {
  return Object.keys(trials[0]?.trial?.parameters ?? {}).map((name) => ({
    title: name,
    cell: ({ trial }) => <code class="cut">{trial?.parameters[name]}</code>,
  }));
}

export function TrialsView({ job }: { job: JobDetails }) {
  const page = Math.max(wholeNumber(useQuery().page, 1), 1);
  const offset = (page - 1) * PAGE_SIZE;
  const found = useResource<Job[]>(withQuery(`/jobs/${job.id}/trials`, { offset, limit: PAGE_SIZE }), {
    follows: job.id,
    keep: true,
  });
  const trials = found.data ?? [];
  const selection = useSelection(trials);
  const drawn = (selection.jobs.length > 0 ? selection.jobs : trials)
    .slice(0, MOST_LINES)
    .sort((a, b) => a.id - b.id);
  const metrics = useMetricsOf(drawn);
  const { sweep } = job;
  if (!sweep) return null;

  const nameOf = ({ id, name }: Job) => {
    const colour = drawn.findIndex((trial) => trial.id === id);
    return (
      <>
        {colour < 0 ? <span class="swatch" /> : <Swatch colour={colour} />} <JobLink id={id} name={name} />{" "}
        {id === sweep.best && <Tag label={text.best} />}
      </>
    );
  };
  const columns: Column<Job>[] = [
    selection.column,
    {
      title: text.rank,
      look: "number",
      cell: (trial) => <span class="muted">{offset + trials.indexOf(trial) + 1}</span>,
    },
    { title: common.name, cell: nameOf },
    {
      title: sweep.objective ?? text.score,
      look: "number",
      cell: ({ trial }) => <strong>{measured(trial?.score ?? NOTHING, 5)}</strong>,
    },
    ...parameterColumns(trials),
    { title: common.state, cell: (trial) => <JobState state={trial.state} /> },
    { title: jobs.details, look: "wide", minor: true, cell: (trial) => <Gist job={trial} /> },
    { title: jobs.duration, look: "number", minor: true, cell: (trial) => <Elapsed of={trial} /> },
  ];
  return (
    <>
      <Diagnosis job={job} />
      <Summary sweep={sweep} />
      <Loaded from={found}>
        {() => (
          <Table
            label={text.trials}
            rows={trials}
            keyOf={({ id }) => id}
            columns={columns}
            isMarked={selection.has}
            empty={<Empty icon="jobs" title={text.noTrials} />}
          />
        )}
      </Loaded>
      {sweep.made > PAGE_SIZE && (
        <Pager
          label={text.trials}
          page={page}
          size={PAGE_SIZE}
          total={sweep.made}
          onChange={(to) => setQuery({ page: to > 1 && to })}
        />
      )}
      <Section title={text.curves} about={selection.jobs.length > 0 ? text.ofSelected : text.ofBest(drawn.length)}>
        <Loaded from={metrics}>{(all) => <Charts charts={overlay(all, drawn, sweep.objective)} />}</Loaded>
      </Section>
      <SelectionBar selection={selection} />
    </>
  );
}

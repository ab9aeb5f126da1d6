// One job: its heading, and the view that the address names.
import type { FunctionComponent } from "preact";
import { useResource } from "../../api/resource";
import type { JobDetails } from "../../api/types";
import { useTitle } from "../../lib/router";
import { job as text } from "../../text/job";
import { jobs } from "../../text/jobs";
import { shell } from "../../text/shell";
import { stateNames } from "../../text/states";
import { LinkButton } from "../../ui/Button";
import { Page, Tabs } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { JobState } from "../../ui/values";
import { KindTag } from "../jobs/describe";
import { CurvesView } from "./CurvesView";
import { EventsView } from "./EventsView";
import { JobActions } from "./JobActions";
import { LogsView } from "./LogsView";
import { OutputsView } from "./OutputsView";
import { Overview } from "./Overview";
import { TerminalView } from "./TerminalView";
import { TrialsView } from "./TrialsView";

type View = [tab: string, label: string, content: FunctionComponent<{ job: JobDetails }>];

function viewsOf(job: JobDetails): [View, ...View[]] {
  if (job.sweep) {
    return [
      ["", text.trials, TrialsView],
      ["overview", text.overview, Overview],
      ["events", text.events, EventsView],
    ];
  }
  return [
    ["", text.overview, Overview],
    ["logs", text.logs, LogsView],
    ["curves", text.curves, CurvesView],
    ["events", text.events, EventsView],
    ["outputs", text.outputs, OutputsView],
    ["terminal", text.terminal, TerminalView],
  ];
}

function Crumbs({ job }: { job: JobDetails }) {
  return (
    <p class="crumbs">
      {job.type ? <a href="/frameworks">{shell.frameworks}</a> : <a href="/jobs">{shell.jobs}</a>}
      {job.trial && (
        <a href={`/jobs/${job.trial.sweep}`}>
          {jobs.sweep} {job.trial.sweep}
        </a>
      )}
      <span>{job.id}</span>
    </p>
  );
}

function Shown({ job, tab }: { job: JobDetails; tab: string }) {
  const views = viewsOf(job);
  const [current, , Content] = views.find(([name]) => name === tab) ?? views[0];
  useTitle(`${job.name} (${stateNames[job.state]})`);
  return (
    <div class={`page ${["logs", "terminal"].includes(current) ? "filling" : ""}`}>
      <header class="heading">
        <div class="grow">
          <Crumbs job={job} />
          <div class="row">
            <h1>
              <bdi>{job.name}</bdi>
            </h1>
            <span role="status">
              <JobState state={job.state} />
            </span>
            <KindTag job={job} />
          </div>
        </div>
        <JobActions job={job} />
      </header>
      <Tabs
        label={text.views}
        tabs={views.map(([name, label]) => ({
          label,
          href: `/jobs/${job.id}${name && `/${name}`}`,
          isCurrent: name === current,
        }))}
      />
      <Content job={job} />
    </div>
  );
}

/** `reference` is an id, or a name as the address has it. */
export function JobPage({ reference, tab }: { reference: string; tab: string }) {
  const job = useResource<JobDetails>(`/jobs/${reference}?estimate=true`, {
    follows: Number(reference) || "jobs",
  });
  if (job.data) return <Shown key={job.data.id} job={job.data} tab={tab} />;
  return (
    <Page title={text.job} actions={job.error && <LinkButton href="/jobs" label={shell.toJobs} />}>
      <Loaded from={job}>{() => null}</Loaded>
    </Page>
  );
}

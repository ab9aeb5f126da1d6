// The jobs that are ticked in a table, and what can be done with them together.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { hasEnded } from "../../api/jobs";
import type { Job } from "../../api/types";
import { MOST_LINES } from "../../chart/lines";
import { navigate } from "../../lib/router";
import { common } from "../../text/common";
import { jobs as text } from "../../text/jobs";
import { Button } from "../../ui/Button";
import type { Column } from "../../ui/Table";
import { askToDeleteJobs, askToResubmit, askToStop } from "./actions";

export interface Selection {
  jobs: Job[];
  has: (job: Job) => boolean;
  set: (jobs: Job[]) => void;
  column: Column<Job>;
}

/** It lasts over pages. With Shift, a click takes all the rows since the last one. */
export function useSelection(shown: Job[]): Selection {
  const [chosen, setChosen] = useState(new Map<number, Job>());
  const [lastClicked, setLastClicked] = useState(0);
  const has = (job: Job) => chosen.has(job.id);
  const tick = (jobs: Job[], isTicked: boolean) => {
    const next = new Map(chosen);
    for (const job of jobs) {
      if (isTicked) next.set(job.id, job);
      else next.delete(job.id);
    }
    setChosen(next);
  };
  const click = (job: Job, withShift: boolean) => {
    const here = shown.indexOf(job);
    const there = withShift ? shown.findIndex(({ id }) => id === lastClicked) : -1;
    tick(there < 0 ? [job] : shown.slice(Math.min(here, there), Math.max(here, there) + 1), !has(job));
    setLastClicked(job.id);
  };
  const hasAll = shown.every(has);
  return {
    jobs: [...chosen.values()].map((job) => shown.find(({ id }) => id === job.id) ?? job),
    has,
    set: (jobs) => setChosen(new Map(jobs.map((job) => [job.id, job]))),
    column: {
      title: text.selectPage,
      look: "check",
      head: (
        <input
          type="checkbox"
          aria-label={text.selectPage}
          checked={hasAll}
          indeterminate={!hasAll && shown.some(has)}
          onChange={() => tick(shown, !hasAll)}
        />
      ),
      cell: (job) => (
        <input
          type="checkbox"
          aria-label={text.select(job.name)}
          checked={has(job)}
          onClick={(event) => click(job, event.shiftKey)}
        />
      ),
    },
  };
}

export function SelectionBar({ selection, children }: { selection: Selection; children?: ComponentChildren }) {
  const { jobs } = selection;
  if (jobs.length === 0) return null;
  const clear = () => selection.set([]);
  const unfinished = jobs.filter((job) => !hasEnded(job));
  const compare = () =>
    navigate(
      `/compare?jobs=${jobs
        .map(({ id }) => id)
        .sort((a, b) => a - b)
        .join(",")}`,
    );
  return (
    <div class="selection row" role="group" aria-label={text.selected(jobs.length)}>
      <strong>{text.selected(jobs.length)}</strong>
      {children}
      <span class="grow" />
      <Button
        label={text.compare}
        icon="curve"
        disabled={jobs.length < 2 || jobs.length > MOST_LINES}
        onClick={compare}
      />
      <Button
        label={text.stop}
        icon="stop"
        disabled={unfinished.length === 0}
        onClick={() => askToStop(unfinished, clear)}
      />
      <Button label={text.resubmit} icon="again" onClick={() => askToResubmit(jobs, clear)} />
      <Button label={common.delete} icon="trash" onClick={() => askToDeleteJobs(jobs, clear)} />
      <Button label={text.clearSelection} icon="close" bare onClick={clear} />
    </div>
  );
}

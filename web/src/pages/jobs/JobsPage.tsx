// The live list of jobs. The server searches and counts, and sends only the page that is in view.
import { get } from "../../api/client";
import { cloudOf } from "../../api/jobs";
import { useResource } from "../../api/resource";
import type { Job, JobPage } from "../../api/types";
import { withQuery } from "../../lib/address";
import { setQuery, useQuery, wholeNumber } from "../../lib/router";
import { common } from "../../text/common";
import { jobs as text } from "../../text/jobs";
import { shell } from "../../text/shell";
import { Button, LinkButton } from "../../ui/Button";
import { Page } from "../../ui/layout";
import { Pager } from "../../ui/Pager";
import { Empty, Loaded } from "../../ui/states";
import { Table, type Column } from "../../ui/Table";
import { Elapsed, JobLink, JobState, When } from "../../ui/values";
import { Gist, KindTag, resourcesOf } from "./describe";
import { Filters } from "./Filters";
import { SelectionBar, useSelection } from "./selection";
import { Welcome } from "./Welcome";

const PAGE_SIZE = 50;
const MOST_SELECTED = 500;

function columns(jobs: Job[]): Column<Job>[] {
  return [
    { title: text.id, look: "number", minor: true, cell: (job) => <span class="muted">{job.id}</span> },
    {
      title: common.name,
      cell: (job) => (
        <>
          <JobLink id={job.id} name={job.name} /> <KindTag job={job} />
        </>
      ),
    },
    { title: common.state, cell: (job) => <JobState state={job.state} /> },
    { title: text.details, look: "wide", minor: true, cell: (job) => <Gist job={job} /> },
    {
      title: jobs.some(({ queue }) => queue !== null) ? common.queue : common.cloud,
      minor: true,
      cell: (job) => <span title={cloudOf(job)}>{job.queue ?? cloudOf(job)}</span>,
    },
    { title: text.resources, minor: true, cell: resourcesOf },
    { title: text.submitted, minor: true, cell: (job) => <When time={job.submitted_at} /> },
    { title: text.duration, look: "number", cell: (job) => <Elapsed of={job} /> },
  ];
}

export function JobsPage() {
  const query = useQuery();
  const page = Math.max(wholeNumber(query.page, 1), 1);
  const filter = {
    text: query.q?.trim(),
    state: query.state?.split(","),
    cloud: query.cloud,
    queue: query.queue,
    framework: query.framework,
  };
  const pathOf = (offset: number, limit: number) => withQuery("/search/jobs", { ...filter, offset, limit });
  const found = useResource<JobPage>(pathOf((page - 1) * PAGE_SIZE, PAGE_SIZE), { follows: "jobs", keep: true });
  const selection = useSelection(found.data?.jobs ?? []);
  const total = found.data?.total ?? 0;
  const isNewcomer = found.data?.total === 0 && !found.isStale && !Object.values(filter).some(Boolean);
  const selectAll = async () => selection.set((await get<JobPage>(pathOf(0, MOST_SELECTED))).jobs);

  if (isNewcomer)
    return (
      <Page title={shell.jobs} actions={<NewJob />}>
        <Welcome />
      </Page>
    );
  return (
    <Page title={shell.jobs} actions={<NewJob />}>
      <Filters counts={found.data?.counts} />
      <Loaded from={found}>
        {({ jobs }) => (
          <div class="stack" aria-busy={found.isStale}>
            <Table
              label={shell.jobs}
              rows={jobs}
              keyOf={(job) => job.id}
              columns={[selection.column, ...columns(jobs)]}
              isMarked={selection.has}
              empty={
                <Empty icon="search" title={text.noMatch}>
                  <LinkButton href="/jobs" label={text.clearFilters} />
                </Empty>
              }
            />
            {total > 0 && (
              <Pager
                label={shell.jobs}
                page={page}
                size={PAGE_SIZE}
                total={total}
                onChange={(to) => setQuery({ page: to > 1 && to })}
              />
            )}
          </div>
        )}
      </Loaded>
      <SelectionBar selection={selection}>
        {total > PAGE_SIZE && total <= MOST_SELECTED && total > selection.jobs.length && (
          <Button label={text.selectAll(total)} kind="quiet" onClick={selectAll} />
        )}
      </SelectionBar>
    </Page>
  );
}

function NewJob() {
  return <LinkButton href="/submit" label={shell.submit} icon="plus" kind="primary" />;
}

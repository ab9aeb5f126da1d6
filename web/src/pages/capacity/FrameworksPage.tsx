// Ray and MPI frameworks: launching, stopping, and Ray's dashboard.
import { cloudOf, hasEnded } from "../../api/jobs";
import { useResource } from "../../api/resource";
import type { Job } from "../../api/types";
import { capacity as text } from "../../text/capacity";
import { common } from "../../text/common";
import { job as jobText } from "../../text/job";
import { jobs } from "../../text/jobs";
import { shell } from "../../text/shell";
import { Button, LinkButton } from "../../ui/Button";
import { Page } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Elapsed, JobLink, Status } from "../../ui/values";
import { openOwnPage } from "../job/links";
import { askToStop } from "../jobs/actions";
import { resourcesOf } from "../jobs/describe";

const TONES = { INIT: "wait", UP: "good", STOPPED: "idle", UNKNOWN: "bad" } as const;

function Actions({ framework }: { framework: Job }) {
  const isAlive = !hasEnded(framework);
  return (
    <>
      <a href={`/jobs?framework=${framework.id}`}>{text.itsJobs}</a>
      {isAlive && <a href={`/submit?framework=${framework.id}`}>{text.sendJob}</a>}
      {framework.type === "ray" && framework.status === "UP" && (
        <Button label={jobText.openDashboard} icon="outside" onClick={() => openOwnPage(framework)} />
      )}
      {isAlive && <Button label={jobs.stop} icon="stop" onClick={() => askToStop([framework])} />}
    </>
  );
}

export function FrameworksPage() {
  const frameworks = useResource<Job[]>("/jobs?frameworks=true", { follows: "jobs" });
  return (
    <Page
      title={shell.frameworks}
      about={text.frameworksAbout}
      actions={<LinkButton href="/submit?start=framework" label={text.launch} icon="plus" kind="primary" />}
    >
      <Loaded from={frameworks}>
        {(rows) => (
          <Table
            label={shell.frameworks}
            rows={rows}
            keyOf={({ id }) => id}
            empty={<Empty icon="layers" title={text.noFrameworks} />}
            columns={[
              { title: common.name, cell: ({ id, name }) => <JobLink id={id} name={name} /> },
              { title: text.type, minor: true, cell: ({ type }) => (type === "ray" ? "Ray" : "MPI") },
              {
                title: common.state,
                cell: ({ status }) => status && <Status tone={TONES[status]} label={text.statuses[status]} />,
              },
              {
                title: jobs.details,
                look: "wide",
                minor: true,
                cell: ({ message }) => (
                  <span class="muted" title={message ?? ""}>
                    {message}
                  </span>
                ),
              },
              { title: common.cloud, minor: true, cell: cloudOf },
              { title: text.nodes, look: "number", minor: true, cell: ({ size }) => size },
              { title: jobs.resources, minor: true, cell: resourcesOf },
              {
                title: jobs.duration,
                look: "number",
                minor: true,
                cell: (framework) => <Elapsed of={framework} />,
              },
            ]}
            actions={(framework) => <Actions framework={framework} />}
          />
        )}
      </Loaded>
    </Page>
  );
}

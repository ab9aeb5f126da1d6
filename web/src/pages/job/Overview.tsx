// A job at a glance. If it failed, the reason comes first.
import { cloudOf } from "../../api/jobs";
import type { JobDetails } from "../../api/types";
import { duration, joined, moment, size } from "../../lib/format";
import { common } from "../../text/common";
import { job as text } from "../../text/job";
import { jobs } from "../../text/jobs";
import { causeNames } from "../../text/states";
import { LinkButton } from "../../ui/Button";
import { Facts, Section, type Fact } from "../../ui/layout";
import { Notice } from "../../ui/states";
import { CopyButton, Elapsed, JobLink } from "../../ui/values";
import { resourcesOf } from "../jobs/describe";
import { toYaml } from "../submit/yaml";
import { Diagnosis } from "./Diagnosis";
import { Attempts, Tasks } from "./tables";
import { Timeline } from "./Timeline";

const code = (value: string | null | undefined) => value && <code>{value}</code>;

function settingsOf(job: JobDetails): Fact[] {
  const parameters = Object.entries(job.trial?.parameters ?? {}).map((pair) => pair.join("="));
  return [
    [text.command, code(job.command)],
    [text.parameters, code(parameters.join(" "))],
    [common.cloud, cloudOf(job)],
    [common.queue, job.queue],
    [jobs.framework, job.framework && <JobLink id={job.framework} />],
    [text.schedulerId, job.scheduler_id],
    [common.image, code(job.image)],
    [jobs.resources, resourcesOf(job)],
    [text.gpuModel, job.gpu_model],
    [text.timeLimit, job.timeout !== null && duration(job.timeout)],
    [text.priority, job.priority || null],
    [text.retries, job.retries || null],
    [
      text.after,
      job.after.length > 0 && (
        <span class="row">
          {job.after.map((id) => (
            <JobLink key={id} id={id} />
          ))}
        </span>
      ),
    ],
  ];
}

function courseOf(job: JobDetails): Fact[] {
  const { upload } = job;
  const sent = upload?.state === "uploading" && `${size(upload.size)} / ${size(upload.total_size)}`;
  return [
    [jobs.submitted, moment(job.submitted_at)],
    [text.started, job.started_at && moment(job.started_at)],
    [text.ended, job.ended_at && moment(job.ended_at)],
    [jobs.duration, job.started_at && <Elapsed of={job} />],
    [text.cause, job.cause && causeNames[job.cause]],
    [text.exitCode, job.exit_code],
    [text.cpuTime, job.cpu_time !== null && duration(job.cpu_time)],
    [text.peakMemory, job.peak_memory !== null && size(job.peak_memory)],
    [text.workdir, !job.sweep && code(job.workdir)],
    [text.outputFolder, !job.sweep && code(job.output)],
    [text.upload, upload && joined(upload.address, text.uploads[upload.state], sent, upload.message)],
    [text.keptUntil, job.kept_until && moment(job.kept_until)],
  ];
}

export function Overview({ job }: { job: JobDetails }) {
  const yaml = toYaml(job.spec);
  const hasNews = job.message !== null && ["preparing", "running", "stopping", "stopped"].includes(job.state);
  return (
    <>
      <Diagnosis job={job} />
      {hasNews && <Notice>{job.message}</Notice>}
      <Timeline job={job} />
      <div class="halves">
        <Section
          title={text.facts}
          actions={
            job.type && <LinkButton label={jobs.inFramework(String(job.id))} href={`/jobs?framework=${job.id}`} />
          }
        >
          <div class="panel padded">
            <Facts facts={[...settingsOf(job), ...courseOf(job)]} />
          </div>
        </Section>
        <Section title={text.jobFile} actions={<CopyButton text={yaml} />}>
          <pre class="panel job-file" tabIndex={0}>
            {yaml}
          </pre>
        </Section>
      </div>
      {!job.sweep && <Tasks job={job} />}
      <Attempts job={job} />
    </>
  );
}

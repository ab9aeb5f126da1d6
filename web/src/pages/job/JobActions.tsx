// What can be done with a job, as its state allows.
import { send } from "../../api/client";
import { hasEnded } from "../../api/jobs";
import type { JobDetails } from "../../api/types";
import { navigate } from "../../lib/router";
import { common } from "../../text/common";
import { job as text } from "../../text/job";
import { jobs } from "../../text/jobs";
import { Button, LinkButton } from "../../ui/Button";
import { ask } from "../../ui/dialogs";
import { TextField } from "../../ui/fields";
import { askToDeleteJobs, askToResubmit, askToStop } from "../jobs/actions";
import { textAt } from "../submit/document";
import { askToCommit } from "./commit";
import { askForPort, openOwnPage } from "./links";

function askToChange(job: JobDetails): void {
  const before = { timeout: textAt(job.spec, ["timeout"]), priority: String(job.priority) };
  ask({
    title: text.changeTitle,
    action: common.save,
    body: (
      <>
        <TextField label={text.timeLimit} hint={text.timeLimitHint} name="timeout" defaultValue={before.timeout} />
        <TextField label={text.priority} name="priority" defaultValue={before.priority} required />
      </>
    ),
    act: async (answers) => {
      const changed = Object.entries(before).filter(([key, value]) => answers(key) !== value);
      const changes = Object.fromEntries(changed.map(([key]) => [key, answers(key) || "none"]));
      if (changed.length > 0) await send("PATCH", `/jobs/${job.id}`, changes);
    },
  });
}

export function JobActions({ job }: { job: JobDetails }) {
  const isRunning = job.state === "running" && !job.sweep;
  const isContained = job.roles.some(({ image }) => image !== null);
  return (
    <div class="row">
      {isRunning && job.notebook && (
        <Button label={text.openLab} icon="outside" kind="primary" onClick={() => openOwnPage(job)} />
      )}
      {isRunning && job.type === "ray" && (
        <Button label={text.openDashboard} icon="outside" kind="primary" onClick={() => openOwnPage(job)} />
      )}
      {isRunning && !job.notebook && (
        <Button label={text.openPort} icon="outside" onClick={() => askForPort(job)} />
      )}
      {isRunning && isContained && <Button label={text.commit} icon="box" onClick={() => askToCommit(job)} />}
      {!hasEnded(job) && <Button label={text.change} icon="clock" onClick={() => askToChange(job)} />}
      {!hasEnded(job) && <Button label={jobs.stop} icon="stop" onClick={() => askToStop([job])} />}
      <Button
        label={jobs.resubmit}
        icon="again"
        onClick={() => askToResubmit([job], ([made]) => navigate(`/jobs/${made?.id ?? ""}`))}
      />
      <LinkButton label={jobs.clone} icon="copy" href={`/submit?clone=${job.id}`} />
      <Button
        label={common.delete}
        icon="trash"
        bare
        onClick={() => askToDeleteJobs([job], () => navigate(job.type ? "/frameworks" : "/jobs"))}
      />
    </div>
  );
}

// Opens what a job serves: JupyterLab, Ray's dashboard, or any port. Each page has an origin of its own.
import { send } from "../../api/client";
import type { Job, JobDetails } from "../../api/types";
import { withQuery, type Query } from "../../lib/address";
import { job as text } from "../../text/job";
import { ask, closeDialog, tell } from "../../ui/dialogs";
import { TextField } from "../../ui/fields";
import { RunningTaskField } from "./tasks";

async function linkTo(job: Job, query: Query): Promise<string> {
  return (await send<{ url: string }>("POST", withQuery(`/jobs/${job.id}/link`, query))).url;
}

function offer(url: string): void {
  tell(
    text.linkReady,
    <>
      <p class="hint">{text.linkHint}</p>
      <a class="button primary" href={url} target="_blank" rel="noopener noreferrer" onClick={closeDialog}>
        {text.open}
      </a>
    </>,
  );
}

/** A browser opens a tab only soon after a click, so a link that took longer is offered for another. */
function follow(url: string): void {
  if (navigator.userActivation.isActive) window.open(url, "_blank", "noopener,noreferrer");
  else offer(url);
}

/** A notebook's JupyterLab, or a Ray framework's dashboard. */
export async function openOwnPage(job: Job): Promise<void> {
  follow(await linkTo(job, {}));
}

export function askForPort(job: JobDetails): void {
  ask({
    title: text.openPort,
    action: text.open,
    body: (
      <>
        <TextField label={text.port} hint={text.portHint} name="port" required />
        <RunningTaskField job={job} />
      </>
    ),
    act: async (answers) => follow(await linkTo(job, { port: answers("port").trim(), task: answers("task") })),
  });
}

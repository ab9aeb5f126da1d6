// Saves a running container as an image, and shows how that goes.
import { send } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Commit, JobDetails } from "../../api/types";
import { withQuery } from "../../lib/address";
import { size } from "../../lib/format";
import { common } from "../../text/common";
import { job as text } from "../../text/job";
import { Button, LinkButton } from "../../ui/Button";
import { ask, closeDialog, Dialog, openDialog } from "../../ui/dialogs";
import { TextField } from "../../ui/fields";
import { Loaded, Notice } from "../../ui/states";
import { Meter } from "../../ui/values";
import { RunningTaskField } from "./tasks";

function Progress({ path, name }: { path: string; name: string }) {
  const commit = useResource<Commit>(path, { every: 500 });
  return (
    <Dialog title={text.committing(name)}>
      <Loaded from={commit}>
        {({ state, step, done, total, notes, message }) => (
          <div class="stack">
            {state === "running" &&
              (total > 0 ? (
                <Meter label={step} used={done} total={total} format={size} />
              ) : (
                <Notice>{step}</Notice>
              ))}
            {state === "done" && <Notice>{text.committed(name)}</Notice>}
            {state === "failed" && <Notice tone="bad">{message}</Notice>}
            {notes.length > 0 && <pre tabIndex={0}>{notes.join("\n")}</pre>}
            <div class="row end">
              {state === "running" && <Button label={text.cancelCommit} onClick={() => send("DELETE", path)} />}
              {state === "done" && <LinkButton label={text.seeImages} href="/images" />}
              <Button label={state === "running" ? text.inBackground : common.close} onClick={closeDialog} />
            </div>
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

export function askToCommit(job: JobDetails): void {
  const path = `/jobs/${job.id}/commit`;
  ask({
    title: text.commit,
    action: text.commit,
    body: (
      <>
        <p>{text.commitHint}</p>
        <TextField label={text.imageName} hint={text.imageNameHint} name="name" required />
        <RunningTaskField job={job} />
      </>
    ),
    act: async (answers) => {
      const name = answers("name").trim();
      await send("POST", withQuery(path, { task: answers("task") }), { name });
      openDialog(<Progress path={path} name={name} />);
    },
  });
}

// Stopping, resubmitting and deleting, for one job or many. Each asks first.
import { messageOf, send } from "../../api/client";
import { resubmit } from "../../api/jobs";
import type { Deletion, Job } from "../../api/types";
import { withQuery } from "../../lib/address";
import { common } from "../../text/common";
import { jobs as text } from "../../text/jobs";
import { ask, tell } from "../../ui/dialogs";
import { Checkbox } from "../../ui/fields";
import { toast } from "../../ui/toasts";

/** Leaves some of the browser's six connections to the page. */
const AT_ONCE = 3;

function describe(jobs: Job[]): string {
  const [first] = jobs;
  return first && jobs.length === 1 ? text.one(first.name) : text.several(jobs.length);
}

/** Goes on past a job that is refused, and then lists those. It fails only if its one job is. */
async function forEach<T>(
  jobs: Job[],
  act: (job: Job) => Promise<T>,
  report: (what: string) => string,
): Promise<T[]> {
  const waiting = jobs.toSorted((a, b) => a.id - b.id).values();
  const done = new Map<Job, T>();
  const refusals: string[] = [];
  const work = async () => {
    for (const job of waiting) {
      try {
        done.set(job, await act(job));
      } catch (error) {
        if (jobs.length === 1) throw error;
        refusals.push(`${job.name}: ${messageOf(error)}`);
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  if (done.size > 0) toast(report(describe([...done.keys()])));
  if (refusals.length > 0) tell(text.someFailed(refusals.length), <pre tabIndex={0}>{refusals.join("\n")}</pre>);
  return [...done.values()];
}

function withOption(hint: string, option: string) {
  return (
    <>
      <p>{hint}</p>
      <Checkbox name="option" label={option} />
    </>
  );
}

export function askToStop(jobs: Job[], onDone?: () => void): void {
  ask({
    title: text.askStop(describe(jobs)),
    body: withOption(text.stopHint, text.stopNow),
    action: text.stop,
    isDangerous: true,
    act: async (answers) => {
      const now = answers("option") === "on";
      await forEach(jobs, ({ id }) => send("POST", withQuery(`/jobs/${id}/stop`, { now })), text.stopped);
      onDone?.();
    },
  });
}

export function askToResubmit(jobs: Job[], onDone: (made: Job[]) => void): void {
  ask({
    title: text.askResubmit(describe(jobs)),
    body: withOption(text.resubmitHint, text.resume),
    action: text.resubmit,
    act: async (answers) => {
      onDone(await forEach(jobs, ({ id }) => resubmit(id, answers("option") === "on"), text.resubmitted));
    },
  });
}

export function askToDeleteJobs(jobs: Job[], onDone: () => void): void {
  ask({
    title: text.askDelete(describe(jobs)),
    body: withOption(text.deleteHint, text.deleteOutputs),
    action: common.delete,
    isDangerous: true,
    act: async (answers) => {
      const outputs = answers("option") === "on";
      const remove = ({ id }: Job) => send<Deletion>("DELETE", withQuery(`/jobs/${id}`, { outputs }));
      const deletions = await forEach(jobs, remove, text.deleted);
      for (const reason of new Set(deletions.flatMap(({ deferred }) => deferred ?? []))) toast(reason, true);
      const kept = deletions.flatMap((deletion) => deletion.kept);
      if (jobs.length === 1 && kept.length > 0) toast(text.kept(kept.join(", ")));
      onDone();
    },
  });
}

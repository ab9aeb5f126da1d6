// A shell in one of a job's running tasks. The terminal's code is fetched when this first shows.
import { useEffect, useRef, useState } from "preact/hooks";
import type { JobDetails } from "../../api/types";
import { useModule } from "../../lib/hooks";
import { setQuery, useQuery } from "../../lib/router";
import type { ShellState } from "../../terminal/shell";
import { job as text } from "../../text/job";
import { Button } from "../../ui/Button";
import { Empty, NotLoaded } from "../../ui/states";
import { runningTasks, TaskSelect } from "./tasks";

const loadShell = () => import("../../terminal/shell");

function describe(state: ShellState): string {
  if (state.is === "exited") return text.shellEnded(state.code);
  if (state.is === "lost") return state.reason ?? text.connectionLost;
  return state.is === "open" ? text.connected : text.connecting;
}

function Terminal({ job, task }: { job: JobDetails; task: string }) {
  const { module, hasFailed } = useModule(loadShell);
  const [state, setState] = useState<ShellState>({ is: "opening" });
  const [round, setRound] = useState(0);
  const screen = useRef<HTMLDivElement>(null);
  const status = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    if (!module || !screen.current) return;
    return module.openShell(screen.current, {
      job: job.id,
      task,
      onState: setState,
      onLeave: () => status.current?.focus(),
    });
  }, [module, job.id, task, round]);

  if (hasFailed) return <NotLoaded />;
  const isOver = state.is === "exited" || state.is === "lost";
  return (
    <>
      <div class="row">
        {job.size > 1 && (
          <TaskSelect tasks={runningTasks(job)} value={task} onChange={(rank) => setQuery({ task: rank })} />
        )}
        <p ref={status} class="hint grow" role="status" tabIndex={-1}>
          {describe(state)}
        </p>
        <Button
          label={text.reconnect}
          icon="again"
          kind={isOver ? "primary" : undefined}
          disabled={job.state !== "running"}
          onClick={() => setRound(round + 1)}
        />
      </div>
      <div class="terminal-frame">
        <div ref={screen} />
      </div>
    </>
  );
}

export function TerminalView({ job }: { job: JobDetails }) {
  // The first task that was seen running: its terminal stays, with its text, when it ends.
  const first = useRef<number>();
  first.current ??= runningTasks(job)[0]?.rank;
  const { task = String(first.current) } = useQuery();
  if (first.current !== undefined) return <Terminal job={job} task={task} />;
  return (
    <div class="panel">
      <Empty icon="stop" title={text.notRunning}>
        <p>{text.notRunningHint}</p>
      </Empty>
    </div>
  );
}

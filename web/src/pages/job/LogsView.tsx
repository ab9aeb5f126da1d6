// A job's log: which task, stream and attempt, and the search in it.
import type { ComponentChildren } from "preact";
import { download } from "../../api/client";
import type { JobDetails } from "../../api/types";
import type { Query } from "../../lib/address";
import { setQuery, useQuery } from "../../lib/router";
import { useStore } from "../../lib/store";
import { LogSource } from "../../log/source";
import { useLog } from "../../log/useLog";
import { Viewport } from "../../log/Viewport";
import { common } from "../../text/common";
import { job as jobText } from "../../text/job";
import { log as text } from "../../text/log";
import { Button } from "../../ui/Button";
import { SearchBox, Select, type Choice } from "../../ui/fields";
import { Notice } from "../../ui/states";
import { TaskSelect } from "./tasks";

/** A stream is RANK.STREAM or RANK.PROCESS.STREAM where there are several. Labels are padded to one width. */
function labeller(job: JobDetails, showsAll: boolean): ((stream: string) => string) | undefined {
  const processes = Math.max(...job.roles.map((role) => role.processes));
  if (processes === 1 && !(showsAll && job.size > 1)) return undefined;
  const width =
    Math.max(...job.tasks.map(({ name }) => name.length)) + (processes > 1 ? `.${processes - 1}`.length : 0);
  return (stream) => {
    const [rank, ...process] = stream.split(".").slice(0, -1);
    return [job.tasks[Number(rank)]?.name ?? "", ...process].join(".").padEnd(width);
  };
}

function Log({ job, choice, children }: { job: JobDetails; choice: Query; children: ComponentChildren }) {
  const { log, target, status, search, setSearch, find, moveTo, retry } = useLog(
    new LogSource(job.id, choice, job.size > 1 && !choice.task),
  );
  const { error } = useStore(log.held);
  return (
    <>
      <div class="row">
        <SearchBox
          label={text.search}
          value={search}
          onChange={setSearch}
          onEnter={(typed, backward) => void find(typed, backward)}
        />
        <Button
          label={text.previousMatch}
          icon="up"
          bare
          disabled={!search}
          onClick={() => void find(search, true)}
        />
        <Button
          label={text.nextMatch}
          icon="down"
          bare
          disabled={!search}
          onClick={() => void find(search, false)}
        />
        <span class="hint grow" role="status">
          {status}
        </span>
        {children}
        <Button
          label={common.download}
          icon="download"
          onClick={() => download(`/jobs/${job.id}/logs`, { ...choice, download: true })}
        />
      </div>
      {error && (
        <Notice tone="bad" action={<Button label={common.retry} onClick={retry} />}>
          {error.message}
        </Notice>
      )}
      <Viewport
        log={log}
        target={target}
        search={search}
        labelOf={labeller(job, !choice.task)}
        onMove={(to) => void moveTo(to)}
      />
    </>
  );
}

export function LogsView({ job }: { job: JobDetails }) {
  const latest = String(Math.max(job.attempt, 1));
  const { task = "", stream = "", attempt = latest } = useQuery();
  const choice = { task, stream, attempt: attempt === latest ? null : attempt };
  const choose = (name: string) => (value: string) =>
    setQuery({ [name]: name === "attempt" && value === latest ? null : value, at: null });
  const streams: Choice[] = [
    ["", text.allStreams],
    ["stdout", "stdout"],
    ["stderr", "stderr"],
    ["setup", text.setup],
    ["notes", text.notes],
  ];
  const attempts = Array.from({ length: job.attempt }, (_, index): Choice => [
    String(index + 1),
    jobText.attemptNumber(index + 1),
  ]);
  return (
    <Log key={[task, stream, attempt].join()} job={job} choice={choice}>
      {job.size > 1 && <TaskSelect tasks={job.tasks} value={task} orAll onChange={choose("task")} />}
      {job.attempt > 1 && (
        <Select label={jobText.attempt} value={attempt} choices={attempts} onChange={choose("attempt")} />
      )}
      <Select label={text.stream} value={stream} choices={streams} onChange={choose("stream")} />
    </Log>
  );
}

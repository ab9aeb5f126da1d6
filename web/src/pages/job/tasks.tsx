// Choosing one of a job's tasks.
import type { JobDetails, Task } from "../../api/types";
import { job as text } from "../../text/job";
import { Field, Select, type Choice } from "../../ui/fields";

export function runningTasks(job: JobDetails): Task[] {
  return job.tasks.filter(({ state }) => state === "running");
}

interface Props {
  tasks: Task[];
  value: string;
  orAll?: boolean;
  onChange: (rank: string) => void;
}

export function TaskSelect({ tasks, value, orAll, onChange }: Props) {
  const choices = tasks.map(({ rank, name }): Choice => [String(rank), name]);
  return (
    <Select
      label={text.task}
      value={value}
      choices={orAll ? [["", text.allTasks], ...choices] : choices}
      onChange={onChange}
    />
  );
}

/** For a dialog, whose answer `task` it gives. It is left out if there is nothing to choose. */
export function RunningTaskField({ job }: { job: JobDetails }) {
  if (job.size === 1) return null;
  return (
    <Field label={text.task}>
      {(control) => (
        <select name="task" {...control}>
          {runningTasks(job).map(({ rank, name }) => (
            <option key={rank} value={rank}>
              {name}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

// Jobs and what belongs to them. Like its neighbours, it has the members of docs/openapi.yaml that pages use.

export const STATES = [
  "queued",
  "pending",
  "preparing",
  "running",
  "stopping",
  "succeeded",
  "failed",
  "stopped",
] as const;
export type State = (typeof STATES)[number];

export type Cause =
  | "exit"
  | "signal"
  | "start"
  | "setup"
  | "out-of-memory"
  | "timeout"
  | "hang"
  | "node-lost"
  | "preempted"
  | "framework-ended"
  | "dependency"
  | "user";

export type Category =
  | "code"
  | "import"
  | "missing-file"
  | "host-memory"
  | "gpu-memory"
  | "shared-memory"
  | "disk-full"
  | "gpu-fault"
  | "gpu-architecture"
  | "network"
  | "hang"
  | "timeout"
  | "preempted"
  | "node-lost"
  | "setup"
  | "unknown";

/** A value in a job file. */
export type Value = string | number | boolean | null | Value[] | Spec;
export interface Spec {
  [key: string]: Value;
}

export interface Job {
  id: number;
  name: string;
  state: State;
  cause: Cause | null;
  category: Category | null;
  finding: string | null;
  message: string | null;
  exit_code: number | null;
  attempt: number;
  retries: number;
  past_attempts: number;
  after: number[];
  cloud: string;
  group: string | null;
  queue: string | null;
  command: string;
  image: string | null;
  priority: number;
  cpu: number;
  memory: number | null;
  gpus: number;
  gpu_model: string | null;
  npus: number;
  timeout: number | null;
  cpu_time: number | null;
  peak_memory: number | null;
  size: number;
  submitted_at: string;
  started_at: string | null;
  ended_at: string | null;
  estimated_start?: string | null;
  kept_until?: string | null;
  scheduler_id?: string | null;
  host: string | null;
  workdir: string | null;
  output: string | null;
  package: string | null;
  notebook: boolean;
  type: "ray" | "mpi" | null;
  status: "INIT" | "UP" | "STOPPED" | "UNKNOWN" | null;
  framework: number | null;
  sweep: Sweep | null;
  trial: Trial | null;
  upload: Upload | null;
}

export interface JobDetails extends Job {
  spec: Spec;
  roles: Role[];
  tasks: Task[];
  earlier_attempts?: Attempt[];
}

export interface JobPage {
  jobs: Job[];
  total: number;
  counts: Partial<Record<State, number>>;
}

export interface Sweep {
  trials: number;
  made: number;
  succeeded: number;
  failed: number;
  stopped: number;
  objective: string | null;
  maximize: boolean;
  best: number | null;
}

export interface Trial {
  sweep: number;
  number: number;
  parameters: Record<string, string>;
  score: number | null;
}

export interface Upload {
  address: string;
  state: "pending" | "uploading" | "done" | "failed" | "cancelled";
  message: string | null;
  size: number;
  total_size: number;
}

export interface Role {
  name: string;
  replicas: number;
  processes: number;
  command: string | null;
  image: string | null;
}

export interface Task {
  rank: number;
  name: string;
  role: string;
  state: State;
  exit_code: number | null;
  collateral: boolean;
  message: string | null;
  host: string | null;
  site: string | null;
  devices: number[];
  peak_memory: number | null;
  started_at: string | null;
  ended_at: string | null;
}

export interface Attempt {
  attempt: number;
  cause: Cause | null;
  message: string;
  host: string | null;
  started_at: string | null;
  ended_at: string;
}

export interface JobEvent {
  sequence: number;
  time: string;
  type: string;
  state: State;
  message: string;
  task: number | null;
}

export interface Why {
  message: string | null;
  task: number | null;
  task_name: string | null;
  host: string | null;
  category: Category | null;
  finding: string | null;
  evidence: string[];
  advice: string | null;
}

export interface OutputFile {
  area: "output" | "copy";
  path: string;
  type: "file" | "link";
  size: number;
  modified: number;
  target: string | null;
}

export type MetricValue = number | "NaN" | "Infinity" | "-Infinity";

export interface Curve {
  name: string;
  task_name: string;
  not_finite: number;
  last: MetricValue;
  points: [number, MetricValue][];
}

export interface Metrics {
  id: number;
  name: string;
  crowded: boolean;
  curves: Curve[];
  usage: Curve[];
}

export interface Diff {
  files: {
    path: string;
    change: "added" | "removed" | "changed" | "mode";
    added_lines: number;
    removed_lines: number;
    patch: string | null;
  }[];
  unlisted: number;
}

export interface Deletion {
  kept: string[];
  deferred?: string;
}

export interface Commit {
  name: string;
  state: "running" | "done" | "failed";
  revision: number;
  step: string;
  done: number;
  total: number;
  notes: string[];
  message: string | null;
}

export interface Problem {
  key: string | null;
  line: number | null;
  message: string;
}

export interface ReadSpec {
  document: Value;
  errors: Problem[];
  /** The line of each key. */
  lines: Partial<Record<string, number>>;
}

export interface StoredPackage {
  id: string;
  files: number;
  size: number;
  has_python_files: boolean;
  warnings: string[];
}

export interface LogSearch {
  position: number | null;
  next: number | null;
}

// Clouds, queues, nodes and their use.
import type { Spec } from "./jobs";

export interface Server {
  version: string;
  host: string;
  team: boolean;
  default_cloud: string;
  clouds: { name: string; type: string }[];
  limits: { package_size: number };
}

export interface CloudGroup {
  name: string | null;
  nodes: number;
  nodes_idle: number;
  gpus: number;
  gpus_free: number;
  npus: number;
  npus_free: number;
}

export interface Cloud {
  name: string;
  type: string;
  trouble: string | null;
  groups: CloudGroup[];
  sites: { name: string; trouble: string | null }[];
  cpus: number | null;
  cpus_used: number;
  memory: number | null;
  memory_used: number;
}

export type Measure = "gpus" | "npus" | "cpus" | "memory" | "jobs";
export type Quota = Partial<Record<Measure, { limit: number; used: number }>>;

export interface Preset {
  name: string;
  default: boolean;
  resources: Spec;
}

export interface Queue {
  name: string;
  description: string | null;
  default: boolean;
  cloud: string;
  group: string | null;
  gpu_model: string | null;
  max_time: number | null;
  presets: Preset[];
  quota: Quota;
  user_quota: Quota;
  running: number;
  waiting: number;
  capacity: {
    trouble: string | null;
    known: boolean;
    cpus: number;
    cpus_free: number;
    gpus: number;
    gpus_free: number;
    npus: number;
    npus_free: number;
    models: string[];
    drivers: string[];
    cuda: string[];
  } | null;
}

export interface Holder {
  user: string;
  job: number | null;
  cpus: number;
  gpus: number;
  npus: number;
  devices: number[];
}

export interface ClusterNode {
  name: string;
  cloud: string;
  groups: string[];
  state: "up" | "drained" | "down" | "unknown";
  cpus: number | null;
  cpus_free: number | null;
  devices: { kind: "gpu" | "npu"; model: string | null; count: number; free: number }[];
  driver: string | null;
  cuda: string | null;
  drain: { by: string; reason: string | null } | null;
  holders: Holder[];
}

export interface Nodes {
  nodes: ClusterNode[];
  troubles: { cloud: string; message: string }[];
}

export interface Hours {
  user: string;
  gpu_hours: number;
  npu_hours: number;
  cpu_hours: number;
  gpus_now: number;
  weight: number;
  quota: Quota;
}

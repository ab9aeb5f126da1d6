// What several pages ask of jobs.
import { get, send } from "./client";
import type { Job, JobDetails, State } from "./types";

export function hasEnded({ state }: { state: State }): boolean {
  return state === "succeeded" || state === "failed" || state === "stopped";
}

export function cloudOf({ cloud, group }: { cloud: string; group: string | null }): string {
  return group === null ? cloud : `${cloud}:${group}`;
}

export async function resubmit(id: number, resume: boolean): Promise<Job> {
  const { spec } = await get<JobDetails>(`/jobs/${id}`);
  return send<Job>("POST", "/jobs", { spec, resubmit: id, resume, rename: true });
}

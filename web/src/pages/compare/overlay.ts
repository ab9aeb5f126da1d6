// The curves of several jobs, laid over one another.
import { get } from "../../api/client";
import { useLoaded, type Resource } from "../../api/resource";
import type { Job, Metrics } from "../../api/types";
import { chartsOf, type ChartData } from "../../chart/lines";

export function useMetricsOf(jobs: Job[]): Resource<Metrics[]> {
  const load = (signal: AbortSignal) =>
    Promise.all(jobs.map(({ id }) => get<Metrics>(`/jobs/${id}/metrics?points=300`, signal)));
  const isLive = jobs.some(({ state }) => state === "running");
  return useLoaded(jobs.map(({ id, state }) => `${id} ${state}`).join(), load, {
    every: isLive ? 3000 : 0,
    keep: true,
  });
}

/** A job's colour is its place in `jobs`. */
export function overlay(metrics: Metrics[], jobs: Job[], objective?: string | null): ChartData[] {
  const lines = jobs.flatMap((job, colour) => {
    const curves = metrics.find(({ id }) => id === job.id)?.curves ?? [];
    return curves.map((curve) => ({ curve, colour, label: labelOf(job, jobs) }));
  });
  return chartsOf(lines, objective);
}

/** Its name, and its id if another has that name too. */
export function labelOf(job: Job, jobs: Job[]): string {
  return jobs.some(({ id, name }) => name === job.name && id !== job.id) ? `${job.name} #${job.id}` : job.name;
}

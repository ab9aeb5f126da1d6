// Turns the form into the request that the CLI would send for the same job.
import { send } from "../../api/client";
import type { Job, JobDetails, Spec, StoredPackage } from "../../api/types";
import { textAt, without } from "./document";

export type Source = "none" | "upload" | "storage" | "workdir" | "earlier";

export interface Code {
  source: Source;
  uploaded?: StoredPackage;
  /** The job that is cloned. */
  earlier?: JobDetails;
}

/** What the file says of its code. If it says nothing, it is what the user chose last. */
export function sourceOf(spec: Spec, chosen: Source, earlier?: JobDetails): Source {
  const address = textAt(spec, ["package"]);
  if (textAt(spec, ["workdir"])) return "workdir";
  const hasLostEarlier = chosen === "earlier" && address !== textAt(earlier?.spec ?? {}, ["package"]);
  if (address === "" || address === "none") return hasLostEarlier ? "none" : chosen;
  if (chosen === "earlier" && earlier?.spec.package === address) return "earlier";
  return chosen === "storage" || /^(s3|fds):\/\//.test(address) ? "storage" : "upload";
}

function request(spec: Spec, { source, earlier }: Code, stored?: StoredPackage) {
  const written =
    source === "upload" ? without(spec, "package") : source === "none" ? { ...spec, package: "none" } : spec;
  return {
    spec: written,
    package: stored,
    resubmit: earlier?.id,
    rename: true,
  };
}

export async function tryOut(spec: Spec, code: Code, signal: AbortSignal): Promise<void> {
  const stored = code.source === "upload" ? code.uploaded : undefined;
  const source = code.source === "upload" && !stored ? "none" : code.source;
  await send("POST", "/jobs", { ...request(spec, { ...code, source }, stored), dry_run: true }, signal);
}

/** With the same `key`, a request whose answer was lost can be repeated without making a second job. */
export async function submitJob(spec: Spec, code: Code, key: string): Promise<Job> {
  const fetch = () =>
    send<StoredPackage>("POST", "/storage/fetch", {
      address: textAt(spec, ["package"]),
      command: textAt(spec, ["run"]),
    });
  const stored = code.source === "storage" ? await fetch() : code.source === "upload" ? code.uploaded : undefined;
  return send<Job>("POST", "/jobs", { ...request(spec, code, stored), key });
}

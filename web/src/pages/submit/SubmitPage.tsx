// A new job: from nothing, from a start such as a notebook, or as the clone of any job.
import { useResource } from "../../api/resource";
import { signedIn } from "../../api/session";
import type { JobDetails, Spec } from "../../api/types";
import { encode } from "../../lib/address";
import { useQuery } from "../../lib/router";
import { shell } from "../../text/shell";
import { submit as text } from "../../text/submit";
import { Page } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { JobForm } from "./JobForm";
import { STARTS } from "./starts";

/** Other pages link here with these chosen. */
const PRESELECTED = ["queue", "preset", "cloud", "image", "framework"];

export function SubmitPage() {
  const query = useQuery();
  const { clone, start = "", dataset } = query;
  const earlier = useResource<JobDetails>(clone ? `/jobs/${encode(clone)}` : null);
  const origin = JSON.stringify([signedIn().caller.user.name, query]);
  const initial: Spec = {
    ...STARTS[start],
    ...Object.fromEntries(PRESELECTED.flatMap((key) => (query[key] ? [[key, query[key]]] : []))),
    ...(dataset && { datasets: [{ name: dataset }] }),
  };
  return (
    <Page title={earlier.data ? text.cloneOf(earlier.data.name) : shell.submit}>
      {clone ? (
        <Loaded from={earlier}>
          {(job) => <JobForm key={origin} initial={job.spec} origin={origin} earlier={job} />}
        </Loaded>
      ) : (
        <JobForm key={origin} initial={initial} origin={origin} />
      )}
    </Page>
  );
}

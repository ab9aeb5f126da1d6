// The controls that narrow the list of jobs. Each keeps its value in the address.
import { useResource } from "../../api/resource";
import { signedIn } from "../../api/session";
import { STATES, type JobPage, type Queue, type State } from "../../api/types";
import { viewAddress } from "../../lib/address";
import { amount } from "../../lib/format";
import { setQuery, useQuery } from "../../lib/router";
import { common } from "../../text/common";
import { jobs as text } from "../../text/jobs";
import { stateNames } from "../../text/states";
import { Button } from "../../ui/Button";
import { plainChoices, SearchBox, Select } from "../../ui/fields";
import { Tabs } from "../../ui/layout";

function stateGroups(): [string, State[]][] {
  return [
    [text.all, []],
    [text.underWay, ["preparing", "running", "stopping"]],
    [text.waiting, ["queued", "pending"]],
    [stateNames.succeeded, ["succeeded"]],
    [stateNames.failed, ["failed"]],
    [stateNames.stopped, ["stopped"]],
  ];
}

export function Filters({ counts }: { counts?: JobPage["counts"] }) {
  const query = useQuery();
  const clouds = signedIn().server.clouds.map(({ name }) => name);
  const queues = useResource<Queue[]>("/queues?brief=true").data?.map(({ name }) => name) ?? [];
  const narrow = (name: string) => (value: string) =>
    setQuery({ [name]: value, page: null }, { replace: name === "q" });
  const tabs = stateGroups().map(([label, states]) => ({
    label,
    href: viewAddress("/jobs", { ...query, state: states.join(","), page: null }),
    isCurrent: states.join(",") === (query.state ?? ""),
    count:
      counts &&
      amount((states.length > 0 ? states : [...STATES]).reduce((sum, state) => sum + (counts[state] ?? 0), 0)),
  }));
  return (
    <div class="filters">
      <Tabs label={text.byState} tabs={tabs} />
      <div class="row">
        {query.framework && (
          <Button label={text.inFramework(query.framework)} icon="close" onClick={() => narrow("framework")("")} />
        )}
        <SearchBox label={text.search} value={query.q ?? ""} onChange={narrow("q")} />
        {(clouds.length > 1 || query.cloud) && (
          <Select
            label={common.cloud}
            value={query.cloud ?? ""}
            choices={[["", text.allClouds], ...plainChoices(clouds)]}
            onChange={narrow("cloud")}
          />
        )}
        {(queues.length > 0 || query.queue) && (
          <Select
            label={common.queue}
            value={query.queue ?? ""}
            choices={[["", text.allQueues], ...plainChoices(queues)]}
            onChange={narrow("queue")}
          />
        )}
      </div>
    </div>
  );
}

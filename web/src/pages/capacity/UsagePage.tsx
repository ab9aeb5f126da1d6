// GPU-hours over a period: the user's own, and for an administrator everybody's.
import { get } from "../../api/client";
import { useLoaded, useResource } from "../../api/resource";
import type { Disk, Hours, Queue } from "../../api/types";
import { withQuery } from "../../lib/address";
import { amount } from "../../lib/format";
import { setQuery, useQuery, wholeNumber } from "../../lib/router";
import { capacity as text } from "../../text/capacity";
import { common } from "../../text/common";
import { jobs } from "../../text/jobs";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { plainChoices, Select, type Choice } from "../../ui/fields";
import { Page, Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { DiskMeter, QuotaCell } from "./meters";

const PERIODS = [1, 7, 30, 90, 365];
const USUAL_PERIOD = 30;

function OwnDisk() {
  const disk = useResource<Disk>("/disk");
  return (
    <Section
      title={text.disk}
      actions={
        <Button label={text.measure} icon="again" onClick={() => get("/disk?measure=true").then(disk.reload)} />
      }
    >
      <Loaded from={disk}>
        {(own) => (
          <div class="panel padded">
            <DiskMeter disk={own} label={text.diskUsed} />
          </div>
        )}
      </Loaded>
    </Section>
  );
}

export function UsagePage() {
  const query = useQuery();
  const { queue = "" } = query;
  const days = wholeNumber(query.days, USUAL_PERIOD);
  const since = () => Math.max(Math.floor(Date.now() / 1000) - days * 86400, 0);
  const hours = useLoaded(
    `${days} ${queue}`,
    (signal) => get<{ users: Hours[] }>(withQuery("/usage", { since: since(), queue }), signal),
    { every: 30_000, keep: true },
  );
  const queues = useResource<Queue[]>("/queues?brief=true").data?.map(({ name }) => name) ?? [];
  const filters = (
    <>
      <Select
        label={text.period}
        value={String(days)}
        choices={PERIODS.map((count): Choice => [String(count), text.lastDays(count)])}
        onChange={(count) => setQuery({ days: count })}
      />
      {queues.length > 0 && (
        <Select
          label={common.queue}
          value={queue}
          choices={[["", jobs.allQueues], ...plainChoices(queues)]}
          onChange={(name) => setQuery({ queue: name })}
        />
      )}
    </>
  );
  return (
    <Page title={shell.usage} actions={filters}>
      <Loaded from={hours}>
        {({ users }) => (
          <Table
            label={shell.usage}
            rows={users}
            keyOf={({ user }) => user}
            columns={[
              { title: common.user, cell: ({ user }) => <span class="name">{user}</span> },
              { title: text.gpuHours, look: "number", cell: (row) => <strong>{amount(row.gpu_hours)}</strong> },
              users.some((row) => row.npu_hours > 0) && {
                title: text.npuHours,
                look: "number",
                cell: (row) => amount(row.npu_hours),
              },
              { title: text.cpuHours, look: "number", cell: (row) => amount(row.cpu_hours) },
              { title: text.gpusNow, look: "number", cell: (row) => amount(row.gpus_now) },
              { title: text.weight, look: "number", minor: true, cell: (row) => row.weight },
              { title: text.quota, look: "prose", minor: true, cell: (row) => <QuotaCell quota={row.quota} /> },
            ]}
          />
        )}
      </Loaded>
      <OwnDisk />
    </Page>
  );
}

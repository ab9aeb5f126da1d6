// Capacity and quotas as bars.
import type { Disk, Measure, Quota } from "../../api/types";
import { amount, size } from "../../lib/format";
import { capacity as text } from "../../text/capacity";
import { Meter } from "../../ui/values";

const formatOf = (measure: Measure) => (measure === "memory" ? size : amount);

/** Nothing, where there is none of that. */
export function Capacity({ of, total, free }: { of: Measure; total: number | null; free: number }) {
  if (!total) return null;
  const format = formatOf(of);
  return (
    <Meter
      label={text.measures[of]}
      used={total - free}
      total={total}
      format={format}
      note={text.free(format(free))}
    />
  );
}

export function QuotaMeters({ quota, owner }: { quota: Quota; owner?: string }) {
  return (
    <>
      {Object.entries(quota).map(([key, { used, limit }]) => {
        const measure = key as Measure;
        const label = owner ? `${owner} · ${text.measures[measure]}` : text.measures[measure];
        return <Meter key={key} label={label} used={used} total={limit} format={formatOf(measure)} />;
      })}
    </>
  );
}

export function QuotaCell({ quota = {} }: { quota?: Quota }) {
  return Object.keys(quota).length > 0 ? (
    <div class="row">
      <QuotaMeters quota={quota} />
    </div>
  ) : (
    <span class="muted">{text.noLimit}</span>
  );
}

export function DiskMeter({ disk, label }: { disk: Disk; label?: string }) {
  if (disk.quota !== null) return <Meter label={label} used={disk.used} total={disk.quota} format={size} />;
  return (
    <span>
      {label} {size(disk.used)} <span class="muted">/ {text.noLimit}</span>
    </span>
  );
}

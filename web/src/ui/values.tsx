// Single values, each shown the same way on every page.
import type { State } from "../api/types";
import { amount, duration, fromNow, moment, NOTHING } from "../lib/format";
import { useNow } from "../lib/hooks";
import { common } from "../text/common";
import { stateNames } from "../text/states";
import { Button } from "./Button";
import { toast } from "./toasts";

export type Tone = "idle" | "wait" | "busy" | "good" | "bad";

export const STATE_TONES: Record<State, Tone> = {
  queued: "wait",
  pending: "wait",
  preparing: "busy",
  running: "busy",
  stopping: "wait",
  succeeded: "good",
  failed: "bad",
  stopped: "idle",
};

export function Status({ tone, label }: { tone: Tone; label: string }) {
  return <span class={`status ${tone}`}>{label}</span>;
}

export function JobState({ state }: { state: State }) {
  return <Status tone={STATE_TONES[state]} label={stateNames[state]} />;
}

export function Tag({ label }: { label: string }) {
  return <span class="tag">{label}</span>;
}

/** A name from a user. Isolated, so that right-to-left text in it does not reorder its neighbours. */
export function JobLink({ id, name }: { id: number; name?: string }) {
  return (
    <a class="name" href={`/jobs/${id}`}>
      <bdi>{name ?? `#${id}`}</bdi>
    </a>
  );
}

export function When({
  time,
  otherwise = NOTHING,
}: {
  time: string | number | null | undefined;
  otherwise?: string;
}) {
  const now = useNow(20_000);
  if (time === null || time === undefined) return <span class="muted">{otherwise}</span>;
  return <span title={moment(time)}>{fromNow(new Date(time).getTime(), now)}</span>;
}

/** How long something ran, or has been running. */
export function Elapsed({ of }: { of: { started_at: string | null; ended_at: string | null } }) {
  const now = useNow(of.started_at !== null && of.ended_at === null ? 1000 : 0);
  if (of.started_at === null) return <span class="muted">{NOTHING}</span>;
  const seconds = ((of.ended_at === null ? now : Date.parse(of.ended_at)) - Date.parse(of.started_at)) / 1000;
  return <>{duration(of.ended_at === null ? Math.floor(seconds) : seconds)}</>;
}

interface MeterProps {
  label?: string;
  used: number;
  total: number;
  format?: (value: number) => string;
  note?: string;
}

export function Meter({ label, used, total, format = amount, note }: MeterProps) {
  const part = total > 0 ? Math.min(used / total, 1) : 0;
  return (
    <div class="meter">
      <div class="meter-text">
        {label && <span class="grow">{label}</span>}
        <span>
          {format(used)} / {format(total)}
        </span>
        {note && <span class="muted">{note}</span>}
      </div>
      <div class="meter-track">
        <div style={{ width: `${100 * part}%` }} />
      </div>
    </div>
  );
}

async function copy(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast(common.copied);
  } catch {
    toast(common.notCopied, true);
  }
}

export function CopyButton({ text }: { text: string }) {
  return <Button label={common.copy} icon="copy" bare onClick={() => copy(text)} />;
}

export function Copyable({ text }: { text: string }) {
  return (
    <div class="copyable">
      <code>{text}</code>
      <CopyButton text={text} />
    </div>
  );
}

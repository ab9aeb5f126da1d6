// Short reports of what an action did. An error stays until it is dismissed.
import { messageOf } from "../api/client";
import { Store, useStore } from "../lib/store";
import { common } from "../text/common";
import { Icon } from "./Icon";

interface Toast {
  id: number;
  text: string;
  isError: boolean;
}

const SHOWN_MILLISECONDS = 6000;
const MOST_SHOWN = 4;

const toasts = new Store<Toast[]>([]);
let lastId = 0;

function dismiss(id: number): void {
  toasts.set(toasts.value.filter((shown) => shown.id !== id));
}

export function toast(text: string, isError = false): void {
  const id = ++lastId;
  toasts.set([...toasts.value, { id, text, isError }].slice(-MOST_SHOWN));
  if (!isError) setTimeout(() => dismiss(id), SHOWN_MILLISECONDS);
}

export function toastError(error: unknown): void {
  toast(messageOf(error), true);
}

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map(({ id, text, isError }) => (
        <div key={id} class={`toast ${isError ? "bad" : "good"}`}>
          <Icon name={isError ? "warning" : "check"} />
          <p>{text}</p>
          <button type="button" class="button quiet bare" aria-label={common.close} onClick={() => dismiss(id)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}

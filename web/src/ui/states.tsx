// What stands in for content that is on its way, missing or refused.
import type { ComponentChildren } from "preact";
import type { Resource } from "../api/resource";
import { common } from "../text/common";
import { Button } from "./Button";
import { Icon, type IconName } from "./Icon";

interface NoticeProps {
  tone?: "bad" | "warn";
  action?: ComponentChildren;
  children: ComponentChildren;
}

export function Notice({ tone, action, children }: NoticeProps) {
  return (
    <div class={`notice ${tone ?? ""}`} role={tone === "bad" ? "alert" : "status"}>
      {tone && <Icon name="warning" />}
      <div class="grow">{children}</div>
      {action}
    </div>
  );
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <p class="empty-title">{title}</p>
      {children}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="status">
      {common.loading}
    </div>
  );
}

export function NotLoaded({ message = common.notLoaded }: { message?: string }) {
  return (
    <Notice tone="bad" action={<Button label={common.reload} onClick={() => location.reload()} />}>
      {message}
    </Notice>
  );
}

export function Loaded<T>({ from, children }: { from: Resource<T>; children: (data: T) => ComponentChildren }) {
  if (from.error) {
    return (
      <Notice tone="bad" action={<Button label={common.retry} onClick={from.reload} />}>
        {from.error.message}
      </Notice>
    );
  }
  return from.data === undefined ? <Loading /> : <>{children(from.data)}</>;
}

// The frames that pages are made of.
import type { ComponentChildren } from "preact";
import { useTitle } from "../lib/router";

interface Props {
  title: string;
  about?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, about, actions, children }: Props) {
  useTitle(title);
  return (
    <div class="page">
      <header class="heading">
        <div class="grow">
          <h1>{title}</h1>
          {about && <p class="hint">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Section({ title, about, actions, children }: Props) {
  return (
    <section class="section">
      <div class="heading">
        <div class="grow">
          <h2>{title}</h2>
          {about && <p class="hint">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

export type Fact = readonly [name: string, value: ComponentChildren];

/** Leaves out those without a value. */
export function Facts({ facts }: { facts: Fact[] }) {
  const known = facts.filter(([, value]) => Boolean(value) || value === 0);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface Tab {
  href: string;
  label: string;
  isCurrent: boolean;
  count?: string;
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.label} href={tab.href} aria-current={tab.isCurrent ? "page" : undefined}>
          {tab.label} {tab.count !== undefined && <span class="count">{tab.count}</span>}
        </a>
      ))}
    </nav>
  );
}

// The job that is being written, as a tree for the form and as YAML, which follow one another.
import { useRef, useState } from "preact/hooks";
import { messageOf, send } from "../../api/client";
import { keptDraft } from "../../api/session";
import type { Problem, ReadSpec, Spec } from "../../api/types";
import { sleep } from "../../lib/waiting";
import { submit as words } from "../../text/submit";
import { isMap } from "./document";
import { toYaml } from "./yaml";

const TYPING_PAUSE = 250;

interface State {
  spec: Spec;
  yaml: string;
  /** The YAML has changed, and `spec` is not yet what it says. */
  isReading?: boolean;
  /** Why it cannot be read at all. */
  unreadable?: Problem;
  /** The line of each key, once the server has read the YAML. */
  lines?: ReadSpec["lines"];
}

export interface Draft extends State {
  setSpec: (spec: Spec) => void;
  setYaml: (yaml: string) => void;
  /** The spec, once what has been typed is read; null if that cannot be. */
  settle: () => Promise<Spec | null>;
}

export function forgetDraft(): void {
  keptDraft.set(null);
}

function recall(origin: string): State | undefined {
  const stored = JSON.parse(keptDraft.value ?? "null") as { origin: string; state: State } | null;
  return stored?.origin === origin ? stored.state : undefined;
}

async function read(yaml: string, last: Spec): Promise<State> {
  const refused = (message: string): State => ({
    spec: last,
    yaml,
    unreadable: { key: null, line: null, message },
  });
  if (yaml.trim() === "") return { spec: {}, yaml };
  try {
    const { document, errors, lines } = await send<ReadSpec>("POST", "/specs/read", { text: yaml });
    if (isMap(document)) return { spec: document, yaml, lines };
    return errors[0] ? { spec: last, yaml, unreadable: errors[0] } : refused(words.notAMap);
  } catch (error) {
    return refused(messageOf(error));
  }
}

/** `origin` names what it started from, so that only a draft of the same is recalled. */
export function useDraft(initial: Spec, origin: string): Draft {
  const [state, setState] = useState<State>(() => recall(origin) ?? { spec: initial, yaml: toYaml(initial) });
  const latest = useRef({ state, reading: Promise.resolve() }).current;
  const change = (next: State) => {
    latest.state = next;
    setState(next);
    if (!next.isReading) keptDraft.set(JSON.stringify({ origin, state: next }));
  };
  const setYaml = (yaml: string) => {
    const typed = { ...latest.state, yaml, isReading: true };
    change(typed);
    latest.reading = sleep(TYPING_PAUSE).then(async () => {
      const result = latest.state === typed && (await read(yaml, typed.spec));
      if (result && latest.state === typed) change(result);
    });
  };
  return {
    ...state,
    setSpec: (spec) => change({ spec, yaml: toYaml(spec) }),
    setYaml,
    settle: async () => {
      if (latest.state.unreadable) setYaml(latest.state.yaml);
      while (latest.state.isReading) await latest.reading;
      return latest.state.unreadable ? null : latest.state.spec;
    },
  };
}

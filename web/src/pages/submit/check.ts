// Has the server try the job out as it is written, so that a mistake shows before it is submitted.
import { useEffect, useState } from "preact/hooks";
import { asApiError } from "../../api/client";
import type { Problem, Spec } from "../../api/types";
import { sleep } from "../../lib/waiting";
import { tryOut, type Code } from "./submission";

const TYPING_PAUSE = 400;

export function asProblem(error: unknown): Problem {
  const { key, reason } = asApiError(error);
  return { key, line: null, message: reason };
}

export interface Verdict {
  problem?: Problem;
  isChecked: boolean;
}

/** The last problem stays until the next answer, so that the form does not jump with each key. */
export function useCheck(spec: Spec, { source, uploaded, earlier }: Code): Verdict {
  const [verdict, setVerdict] = useState<{ spec?: Spec; problem?: Problem }>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    void sleep(TYPING_PAUSE)
      .then(() => tryOut(spec, { source, uploaded, earlier }, signal))
      .then(() => undefined, asProblem)
      .then((problem) => {
        if (!signal.aborted) setVerdict({ spec, problem });
      });
    return () => controller.abort();
  }, [spec, source, uploaded, earlier]);
  return { problem: verdict.problem, isChecked: verdict.spec === spec };
}

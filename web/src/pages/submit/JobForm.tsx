// The form and the YAML of a new job, side by side.
import { useMemo, useRef, useState } from "preact/hooks";
import type { JobDetails, Problem, Spec } from "../../api/types";
import { joined } from "../../lib/format";
import { useLatest } from "../../lib/hooks";
import { navigate } from "../../lib/router";
import { common } from "../../text/common";
import { job as jobText } from "../../text/job";
import { submit as text } from "../../text/submit";
import { Button } from "../../ui/Button";
import { Segments } from "../../ui/fields";
import { Notice } from "../../ui/states";
import { Status } from "../../ui/values";
import { asProblem, useCheck } from "./check";
import { CodeFields } from "./CodeFields";
import { forgetDraft, useDraft } from "./draft";
import { EnvironmentFields } from "./EnvironmentFields";
import { FormContext, Group, KeyField } from "./form";
import { RoleFields } from "./RoleFields";
import { asKind, kindOf, type Kind } from "./starts";
import { sourceOf, submitJob, type Code } from "./submission";
import { WhereFields } from "./WhereFields";
import { YamlPane } from "./YamlPane";

function LimitFields({ kind }: { kind: Kind }) {
  return (
    <Group title={text.limits}>
      <div class="fields narrow">
        <KeyField path={["timeout"]} label={jobText.timeLimit} placeholder={text.timeExample} />
        {kind === "job" ? (
          <KeyField path={["retries"]} label={text.retries} placeholder="0" />
        ) : (
          <KeyField path={["idle_timeout"]} label={text.idleLimit} placeholder={text.timeExample} />
        )}
        <KeyField path={["priority"]} label={jobText.priority} placeholder="0" />
      </div>
      {kind === "job" && <KeyField path={["outputs"]} label={text.outputs} placeholder="s3://bucket/results" />}
    </Group>
  );
}

function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export function JobForm({ initial, origin, earlier }: { initial: Spec; origin: string; earlier?: JobDetails }) {
  const draft = useDraft(initial, origin);
  const { spec, setSpec, unreadable } = draft;
  const [chosen, setChosen] = useState<Code>({ source: earlier ? "earlier" : "none", earlier });
  const code = { ...chosen, source: sourceOf(spec, chosen.source, earlier) };
  const verdict = useCheck(spec, code);
  const [refusal, setRefusal] = useState<{ key: string; problem: Problem }>();
  const [attempt, setAttempt] = useState<"none" | "busy" | "refused">("none");
  const form = useRef<HTMLFormElement>(null);
  // Another job is another request.
  const request = useMemo(() => ({ spec, chosen, key: randomKey() }), [spec, chosen]);
  const latestRequest = useLatest(request);

  const kind = kindOf(spec);
  // A form that has no command yet is unfinished rather than wrong.
  const isUnfinished =
    kind === "job" &&
    attempt === "none" &&
    !(spec.run ?? spec.module ?? spec.roles) &&
    [null, "run"].includes(verdict.problem?.key ?? null);
  const found = refusal?.key === request.key ? refusal.problem : isUnfinished ? undefined : verdict.problem;
  const problem: Problem | undefined =
    unreadable ?? (found && { ...found, line: draft.lines?.[found.key ?? ""] ?? null });

  const submit = async () => {
    setAttempt("busy");
    const settled = await draft.settle();
    const failure = settled && (await send(settled));
    if (failure) setRefusal({ key: latestRequest.current.key, problem: failure });
    setAttempt("refused");
    requestAnimationFrame(() => form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus());
  };
  const send = async (settled: Spec): Promise<Problem | undefined> => {
    const source = sourceOf(settled, chosen.source, earlier);
    if (source === "upload" && !code.uploaded) return { key: "package", line: null, message: text.uploadNeeded };
    try {
      const { id } = await submitJob(settled, { ...code, source }, settled === spec ? request.key : randomKey());
      forgetDraft();
      navigate(`/jobs/${id}${kindOf(settled) === "job" && !settled.sweep ? "/logs" : ""}`);
    } catch (error) {
      return asProblem(error);
    }
  };

  return (
    <form ref={form} class="submit" onSubmit={(event) => event.preventDefault()}>
      <FormContext.Provider value={{ spec, setSpec, problem }}>
        <fieldset class="panel submit-fields" disabled={unreadable !== undefined}>
          <div class="group stack">
            <Segments
              label={text.kind}
              value={kind}
              choices={Object.entries(text.kinds)}
              onChange={(to) => setSpec(asKind(spec, to as Kind))}
            />
            <KeyField path={["name"]} label={common.name} placeholder={common.optional} />
          </div>
          <RoleFields kind={kind} />
          <CodeFields code={code} onChange={(changes) => setChosen((last) => ({ ...last, ...changes }))} />
          <WhereFields />
          <EnvironmentFields />
          <LimitFields kind={kind} />
        </fieldset>
      </FormContext.Provider>
      <div class="submit-side stack">
        <YamlPane yaml={draft.yaml} problem={problem} onChange={draft.setYaml} />
        {problem && (
          <Notice tone="bad">
            <strong>{joined(problem.line !== null && text.atLine(problem.line), problem.key)}</strong>{" "}
            {problem.message}
            {unreadable && <p>{text.fixYaml}</p>}
          </Notice>
        )}
        <div class="row">
          <span class="grow" role="status">
            {!problem &&
              !isUnfinished &&
              (verdict.isChecked && !draft.isReading ? (
                <Status tone="good" label={text.ready} />
              ) : (
                <span class="hint">{text.checking}</span>
              ))}
          </span>
          <Button
            label={text.startOver}
            kind="quiet"
            onClick={() => {
              setSpec(initial);
              setAttempt("none");
            }}
          />
          <Button
            label={kind === "job" ? text.submit : text.launch}
            kind="primary"
            busy={attempt === "busy"}
            onClick={submit}
          />
        </div>
      </div>
    </form>
  );
}

// What a job runs: one command with its replicas and amounts, or several roles with their own.
import { useResource } from "../../api/resource";
import type { Job, Spec, Value } from "../../api/types";
import { common } from "../../text/common";
import { jobs } from "../../text/jobs";
import { submit as text } from "../../text/submit";
import { Button } from "../../ui/Button";
import { Checkbox, Field, plainChoices } from "../../ui/fields";
import { entriesOf, isTrue, textAt, valueAt, without, type Path } from "./document";
import { Group, KeyField, KeySelect, NameInput, useForm } from "./form";
import type { Kind } from "./starts";

const LAUNCHERS = [
  "torch",
  "torchrun",
  "tensorflow",
  "jax",
  "paddle",
  "pserver",
  "mpi",
  "mpirun",
  "ascend",
  "taskroles",
];

function Command({ at }: { at: Path }) {
  const { spec } = useForm();
  if (valueAt(spec, [...at, "module"])) {
    return (
      <>
        <KeyField path={[...at, "module"]} label={text.module} />
        <KeyField path={[...at, "args"]} label={text.arguments} isCode />
      </>
    );
  }
  const hint = Array.isArray(valueAt(spec, [...at, "run"])) ? text.argumentsHint : text.commandHint;
  return (
    <KeyField
      path={[...at, "run"]}
      label={text.command}
      hint={hint}
      placeholder={textAt(spec, ["run"]) || "python train.py"}
      isCode
    />
  );
}

function Amounts({ at, hasReplicas }: { at: Path; hasReplicas: boolean }) {
  const { spec } = useForm();
  const amount = (key: string, label: string, example: string) => (
    <KeyField
      path={[...at, "resources", key]}
      label={label}
      placeholder={textAt(spec, ["resources", key]) || (spec.preset ? "" : example)}
    />
  );
  return (
    <div class="fields narrow">
      {hasReplicas && <KeyField path={[...at, "replicas"]} label={text.replicas} placeholder="1" />}
      {amount("gpu", text.gpus, "0")}
      {amount("cpu", common.cores, "1")}
      {amount("memory", common.memory, text.memoryExample)}
    </div>
  );
}

function Role({ name, roles, hasCommand }: { name: string; roles: [string, Value][]; hasCommand: boolean }) {
  const { spec, set, errorAt } = useForm();
  const at = ["roles", name];
  const rename = (to: string) =>
    set(["roles"], Object.fromEntries(roles.map(([key, role]) => [key === name ? to : key, role])));
  return (
    <div class="role stack" role="group" aria-label={`${text.role} ${name}`}>
      <div class="row role-head">
        <Field label={text.roleName} error={errorAt(at, true)}>
          {({ id }) => <NameInput id={id} name={name} taken={roles.map(([key]) => key)} onRename={rename} />}
        </Field>
        <Button label={text.removeRole(name)} icon="trash" bare onClick={() => set(at, undefined)} />
      </div>
      {hasCommand && <Command at={at} />}
      <Amounts at={at} hasReplicas />
      <KeyField path={[...at, "image"]} label={common.image} placeholder={textAt(spec, ["image"])} list="images" />
      {hasCommand && (
        <Checkbox
          label={text.service}
          checked={isTrue(valueAt(spec, [...at, "service"]))}
          onChange={(isOn) => set([...at, "service"], isOn || undefined)}
        />
      )}
    </div>
  );
}

/** A job without roles has one, which first gets a name and takes the replicas. */
function withAnotherRole(spec: Spec): Spec {
  const roles: Spec = spec.roles
    ? Object.fromEntries(entriesOf(spec.roles))
    : { main: spec.replicas ? { replicas: spec.replicas } : {} };
  let name = "worker";
  for (let number = 2; name in roles; number++) name = `worker${number}`;
  return { ...without(spec, "replicas"), roles: { ...roles, [name]: {} } };
}

export function RoleFields({ kind }: { kind: Kind }) {
  const { spec, setSpec } = useForm();
  const roles = entriesOf(spec.roles);
  const hasCommand = kind === "job";
  return (
    <Group title={hasCommand ? text.what : jobs.resources}>
      {hasCommand && <Command at={[]} />}
      <Amounts at={[]} hasReplicas={kind !== "notebook" && roles.length === 0} />
      {kind !== "notebook" && <p class="hint">{roles.length > 0 ? text.sharedByRoles : text.perTask}</p>}
      {roles.map(([name], index) => (
        <Role key={index} name={name} roles={roles} hasCommand={hasCommand} />
      ))}
      {kind !== "notebook" && (
        <div class="row">
          <Button label={text.addRole} icon="plus" onClick={() => setSpec(withAnotherRole(spec))} />
        </div>
      )}
      {hasCommand && (
        <div class="fields">
          <KeySelect
            path={["launcher"]}
            label={text.launcher}
            hint={text.launcherHint}
            choices={[["", common.none], ...plainChoices(LAUNCHERS)]}
          />
          <FrameworkField />
        </div>
      )}
    </Group>
  );
}

function FrameworkField() {
  const { spec } = useForm();
  const running = useResource<Job[]>("/jobs?frameworks=true&limit=0").data ?? [];
  if (running.length === 0 && !spec.framework) return null;
  return (
    <KeySelect
      path={["framework"]}
      label={jobs.framework}
      choices={[["", common.none], ...running.map(({ id, name }) => [String(id), name] as const)]}
    />
  );
}

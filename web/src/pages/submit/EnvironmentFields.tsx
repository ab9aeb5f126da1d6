// What a job is given beside its code: set-up, variables, secrets and datasets. A list's last row adds to it.
import type { ComponentChildren } from "preact";
import { useResource } from "../../api/resource";
import type { Secret, Value } from "../../api/types";
import { common } from "../../text/common";
import { submit as text } from "../../text/submit";
import { Button } from "../../ui/Button";
import { Checkbox, VERBATIM } from "../../ui/fields";
import { asText, entriesOf, isMap, isTrue, without, withValue } from "./document";
import { Group, KeyField, NameInput, useForm } from "./form";

function List({ name, label, children }: { name: string; label: string; children: ComponentChildren }) {
  const error = useForm().errorAt([name]);
  return (
    <div class="field" role="group" aria-label={label}>
      <span class="label">{label}</span>
      {children}
      {error && (
        <p class="field-error" aria-live="polite">
          {error}
        </p>
      )}
    </div>
  );
}

function Pairs({
  name,
  label,
  pairs,
  valueLabel,
  list,
}: {
  name: string;
  label: string;
  pairs: [string, Value][];
  valueLabel: string;
  list?: string;
}) {
  const { set } = useForm();
  const taken = pairs.map(([key]) => key);
  const replace = (index: number, ...next: [string, Value][]) =>
    set([name], Object.fromEntries(pairs.toSpliced(index, 1, ...next)));
  return (
    <List name={name} label={label}>
      {[...pairs, ["", ""] as const].map(([key, value], index) => (
        <div key={index} class="pair">
          <NameInput
            aria-label={text.variable}
            placeholder={text.variable}
            name={key}
            taken={taken}
            onRename={(to) => replace(index, [to, value])}
          />
          <input
            type="text"
            aria-label={valueLabel}
            placeholder={valueLabel}
            list={list}
            value={asText(value)}
            readOnly={key === ""}
            onInput={(event) => replace(index, [key, event.currentTarget.value])}
            {...VERBATIM}
          />
          {key !== "" && (
            <Button label={`${common.remove} ${key}`} icon="close" bare onClick={() => replace(index)} />
          )}
        </div>
      ))}
    </List>
  );
}

/** A file may also list them, each as NAME, VARIABLE=NAME or a map. */
function secretPairs(value: Value | undefined): [string, Value][] {
  if (!Array.isArray(value)) return entriesOf(value);
  return value.flatMap((item): [string, Value][] => {
    const [variable = "", name = variable] = asText(item).split("=");
    return isMap(item) ? entriesOf(item) : [[variable, name]];
  });
}

function Datasets() {
  const { spec, set } = useForm();
  const datasets = [spec.datasets ?? []].flat().map((item) => (isMap(item) ? item : { name: item }));
  const replace = (index: number, ...next: typeof datasets) =>
    set(["datasets"], datasets.toSpliced(index, 1, ...next));
  const rename = (index: number, place: string) => {
    const key = place.includes("://") ? "url" : /^[/~]/.test(place) ? "path" : "name";
    if (place === "") replace(index);
    else replace(index, { [key]: place, ...without(datasets[index] ?? {}, "name", "path", "url") });
  };
  return (
    <List name="datasets" label={text.datasets}>
      {[...datasets, null].map((dataset, index) => {
        const place = asText(dataset?.url ?? dataset?.path ?? dataset?.name);
        return (
          <div key={index} class="pair">
            <input
              type="text"
              aria-label={text.dataset}
              placeholder={text.dataset}
              value={place}
              onInput={(event) => rename(index, event.currentTarget.value)}
              {...VERBATIM}
            />
            {dataset && (
              <Checkbox
                label={text.cache}
                checked={isTrue(dataset.cache)}
                onChange={(isOn) => replace(index, withValue(dataset, ["cache"], isOn || undefined))}
              />
            )}
            {dataset && (
              <Button label={`${common.remove} ${place}`} icon="close" bare onClick={() => replace(index)} />
            )}
          </div>
        );
      })}
    </List>
  );
}

export function EnvironmentFields() {
  const { spec } = useForm();
  const secrets = useResource<Secret[]>("/secrets").data ?? [];
  return (
    <Group title={text.environment}>
      <KeyField path={["setup"]} label={text.setup} hint={text.setupHint} isCode />
      <Pairs name="env" label={text.variables} pairs={entriesOf(spec.env)} valueLabel={text.value} />
      <Pairs
        name="secrets"
        label={text.secrets}
        pairs={secretPairs(spec.secrets)}
        valueLabel={text.secret}
        list="secrets"
      />
      <datalist id="secrets">
        {secrets.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <Datasets />
    </Group>
  );
}

// Fields that are bound to keys of the job file, and show the server's complaint about their key.
import { createContext, type ComponentChildren } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Problem, Spec, Value } from "../../api/types";
import { splitWords } from "../../lib/words";
import { Field, Select, VERBATIM, type Choice } from "../../ui/fields";
import { asText, textAt, valueAt, withValue, type Path } from "./document";

interface Form {
  spec: Spec;
  setSpec: (spec: Spec) => void;
  problem?: Problem;
}

export const FormContext = createContext<Form>({ spec: {}, setSpec: () => undefined });

export function useForm() {
  const { spec, setSpec, problem } = useContext(FormContext);
  return {
    spec,
    setSpec,
    set: (path: Path, value: Value | undefined) => setSpec(withValue(spec, path, value)),
    /** Of that key, or unless `exactly` of one within it. */
    errorAt: (path: Path, exactly = false) => {
      const [blamed, key] = [problem?.key ?? "", path.join(".")];
      const isWithin = !exactly && (blamed.startsWith(`${key}.`) || blamed.startsWith(`${key}[`));
      return blamed === key || isWithin ? problem?.message : undefined;
    },
  };
}

interface Props {
  path: Path;
  label: string;
  hint?: string;
  placeholder?: string;
  /** The id of a <datalist>. */
  list?: string;
  isCode?: boolean;
}

export function KeyField({ path, label, hint, placeholder, list, isCode }: Props) {
  const { spec, set, errorAt } = useForm();
  // A list is shown as quoted words. While it is being typed, it is not quoted anew.
  const [typed, setTyped] = useState<string | null>(null);
  const stored = valueAt(spec, path);
  const text = typed !== null && asText(splitWords(typed)) === asText(stored) ? typed : asText(stored);
  const onInput = ({ currentTarget: { value } }: { currentTarget: { value: string } }) => {
    const staysList = isCode && Array.isArray(stored);
    setTyped(staysList ? value : null);
    set(path, staysList ? splitWords(value) : value);
  };
  const input = { value: text, placeholder, onInput, ...VERBATIM };
  return (
    <Field label={label} hint={hint} error={errorAt(path)}>
      {(control) =>
        isCode ? (
          <textarea class="code" rows={Math.min(text.split("\n").length + 1, 12)} {...input} {...control} />
        ) : (
          <input type="text" list={list} {...input} {...control} />
        )
      }
    </Field>
  );
}

interface SelectProps extends Pick<Props, "path" | "label" | "hint"> {
  choices: Choice[];
  onChange?: (value: string) => void;
}

export function KeySelect({ path, label, hint, choices, onChange }: SelectProps) {
  const { spec, set, errorAt } = useForm();
  return (
    <Field label={label} hint={hint} error={errorAt(path)}>
      {(control) => (
        <Select
          value={textAt(spec, path)}
          choices={choices}
          onChange={onChange ?? ((value) => set(path, value))}
          {...control}
        />
      )}
    </Field>
  );
}

/** A key of a map. It is renamed only once it is typed, since on the way it may be empty or another's. */
export function NameInput({
  name,
  taken,
  onRename,
  ...input
}: {
  name: string;
  taken: string[];
  onRename: (name: string) => void;
  id?: string;
  "aria-label"?: string;
  placeholder?: string;
}) {
  const [typed, setTyped] = useState<string | null>(null);
  const finish = () => {
    const wanted = typed?.trim();
    if (wanted && !taken.includes(wanted)) onRename(wanted);
    setTyped(null);
  };
  return (
    <input
      type="text"
      value={typed ?? name}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onChange={finish}
      {...VERBATIM}
      {...input}
    />
  );
}

export function Group({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <fieldset class="group">
      <legend>{title}</legend>
      <div class="stack">{children}</div>
    </fieldset>
  );
}

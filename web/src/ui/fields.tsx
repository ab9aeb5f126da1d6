// Controls with their labels, hints and errors.
import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { useLatest } from "../lib/hooks";
import { Icon } from "./Icon";

export interface Labelling {
  label: string;
  hint?: string;
  error?: string;
}

interface ControlProps {
  id: string;
  "aria-describedby": string | undefined;
  "aria-invalid": boolean;
}

export function Field({
  label,
  hint,
  error,
  children,
}: Labelling & { children: (props: ControlProps) => ComponentChildren }) {
  const id = useId();
  const note = error ?? hint;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": note && `${id}-note`, "aria-invalid": error !== undefined })}
      {note && (
        <p id={`${id}-note`} class={error ? "field-error" : "hint"} aria-live="polite">
          {note}
        </p>
      )}
    </div>
  );
}

/** For what is code or a name, which the browser should leave as it is typed. */
export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

type InputProps = Pick<
  InputHTMLAttributes,
  "name" | "required" | "placeholder" | "defaultValue" | "autocomplete" | "autofocus" | "minLength"
>;

/** A text whose value its form reads on submit. */
export function TextField({ label, hint, isSecret, ...input }: Labelling & InputProps & { isSecret?: boolean }) {
  return (
    <Field label={label} hint={hint}>
      {(control) =>
        isSecret ? (
          <input type="password" {...VERBATIM} {...control} {...input} />
        ) : (
          <input type="text" {...VERBATIM} {...control} {...input} />
        )
      }
    </Field>
  );
}

interface CheckboxProps {
  label: string;
  name?: string;
  checked?: boolean;
  startsChecked?: boolean;
  onChange?: (checked: boolean) => void;
}

export function Checkbox({ label, name, checked, startsChecked, onChange }: CheckboxProps) {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        name={name}
        checked={checked}
        defaultChecked={startsChecked}
        onChange={(event) => onChange?.(event.currentTarget.checked)}
      />
      {label}
    </label>
  );
}

export type Choice = readonly [value: string, label: string];

export function plainChoices(values: readonly string[]): Choice[] {
  return values.map((value) => [value, value]);
}

interface ChooserProps {
  value: string;
  choices: readonly Choice[];
  onChange: (value: string) => void;
}

/** A value that is not among the choices, as from an address or a file, is shown as one more. */
export function Select({
  value,
  choices,
  onChange,
  label,
  ...control
}: ChooserProps & Partial<ControlProps> & { label?: string }) {
  const all = choices.some(([choice]) => choice === value) ? choices : [...choices, [value, value]];
  return (
    <select
      aria-label={label}
      title={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
      {...control}
    >
      {all.map(([choice, text]) => (
        <option key={choice} value={choice}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Segments({ label, value, choices, onChange }: ChooserProps & { label: string }) {
  const name = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={label}>
      {choices.map(([choice, text]) => (
        <label key={choice}>
          <input type="radio" name={name} checked={choice === value} onChange={() => onChange(choice)} />
          {text}
        </label>
      ))}
    </div>
  );
}

const TYPING_PAUSE = 200;

interface SearchProps {
  label: string;
  value: string;
  /** Called once typing has paused. */
  onChange: (value: string) => void;
  onEnter?: (value: string, withShift: boolean) => void;
}

/** The key "/" leads to it. */
export function SearchBox({ label, value, onChange, onEnter }: SearchProps) {
  const [typed, setTyped] = useState<string | null>(null);
  const timer = useRef(0);
  const latest = useLatest(onChange);
  useEffect(() => () => clearTimeout(timer.current), []);
  const settle = (text: string) => {
    clearTimeout(timer.current);
    latest.current(text);
    setTyped(null);
  };
  return (
    <div class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        maxLength={256}
        value={typed ?? value}
        {...VERBATIM}
        onInput={({ currentTarget: { value: text } }) => {
          setTyped(text);
          clearTimeout(timer.current);
          timer.current = setTimeout(() => settle(text), TYPING_PAUSE);
        }}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.isComposing) return;
          if (typed !== null) settle(typed);
          onEnter?.(event.currentTarget.value, event.shiftKey);
        }}
      />
    </div>
  );
}

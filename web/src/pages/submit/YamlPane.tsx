// The job file as text, with its lines' numbers.
import type { Problem } from "../../api/types";
import { submit as text } from "../../text/submit";
import { VERBATIM } from "../../ui/fields";
import { CopyButton } from "../../ui/values";

const LEAST_LINES = 14;

export function YamlPane({
  yaml,
  problem,
  onChange,
}: {
  yaml: string;
  problem?: Problem;
  onChange: (yaml: string) => void;
}) {
  const count = yaml.split("\n").length;
  return (
    <div class="field">
      <div class="row">
        <label class="grow" for="yaml">
          {text.yaml}
        </label>
        <CopyButton text={yaml} />
      </div>
      <div class="editor">
        <div aria-hidden="true">
          {Array.from({ length: count }, (_, index) => (
            <div key={index} class={index + 1 === problem?.line ? "wrong" : undefined}>
              {index + 1}
            </div>
          ))}
        </div>
        <textarea
          id="yaml"
          class="code"
          wrap="off"
          rows={Math.max(count + 1, LEAST_LINES)}
          value={yaml}
          aria-describedby="yaml-note"
          onInput={(event) => onChange(event.currentTarget.value)}
          {...VERBATIM}
        />
      </div>
      <p id="yaml-note" class="hint">
        {text.yamlHint}
      </p>
    </div>
  );
}

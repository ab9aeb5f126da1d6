// How the second job's package differs from the first's.
import { useState } from "preact/hooks";
import { useResource } from "../../api/resource";
import type { Diff, Job } from "../../api/types";
import { curves as text } from "../../text/curves";
import { Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { Tag } from "../../ui/values";

const MOST_FILES = 200;
const MOST_LINES = 5000;
const LINE_KINDS: Partial<Record<string, string>> = { "+": "added", "-": "removed", "@": "muted" };

function FileChange({ file, startsOpen }: { file: Diff["files"][number]; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const hunks = file.patch?.slice(file.patch.indexOf("\n@@") + 1).trimEnd() ?? text.noPatch;
  return (
    <details class="panel patch" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code>{file.path}</code> <Tag label={text.changes[file.change]} />{" "}
        <span class="muted">
          +{file.added_lines} −{file.removed_lines}
        </span>
      </summary>
      {isOpen && (
        <pre tabIndex={0}>
          {hunks.split("\n", MOST_LINES).map((line, index) => (
            <div key={index} class={LINE_KINDS[line.charAt(0)]}>
              {line}
            </div>
          ))}
        </pre>
      )}
    </details>
  );
}

export function CodeChanges({ from, to }: { from: Job; to: Job }) {
  const diff = useResource<Diff>(`/jobs/${from.id}/diff?to=${to.id}`);
  return (
    <Section title={text.code}>
      <Loaded from={diff}>
        {({ files, unlisted }) => (
          <>
            {files.length === 0 && <p class="panel empty">{text.sameCode}</p>}
            {files.slice(0, MOST_FILES).map((file) => (
              <FileChange key={file.change + file.path} file={file} startsOpen={files.length <= 3} />
            ))}
            {files.length > MOST_FILES && (
              <p class="hint">{text.moreFiles(files.length - MOST_FILES + unlisted)}</p>
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}

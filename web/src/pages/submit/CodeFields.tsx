// Where a job's code comes from: an upload, an object store, a folder on the cloud, or the job that is cloned.
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf, upload } from "../../api/client";
import { useResource } from "../../api/resource";
import type { StorageKey, StoredPackage } from "../../api/types";
import { withQuery } from "../../lib/address";
import { size } from "../../lib/format";
import { submit as text } from "../../text/submit";
import { Field, plainChoices, Segments, Select, type Choice } from "../../ui/fields";
import { FileButton } from "../../ui/FileButton";
import { Notice } from "../../ui/states";
import { Meter, Status } from "../../ui/values";
import { textAt, without, withValue } from "./document";
import { Group, KeyField, useForm } from "./form";
import type { Code, Source } from "./submission";
import { tarOf } from "./tar";

interface Progress {
  name: string;
  sent: number;
  total: number;
  trouble?: string;
}

function Upload({ stored, onStored }: { stored?: StoredPackage; onStored: (stored?: StoredPackage) => void }) {
  const { spec, errorAt } = useForm();
  const [progress, setProgress] = useState<Progress>();
  const transfer = useRef<AbortController>();
  useEffect(() => () => transfer.current?.abort(), []);

  const start = async (name: string, packing: Promise<Blob> | Blob, command?: string) => {
    transfer.current?.abort();
    const { signal } = (transfer.current = new AbortController());
    onStored(undefined);
    setProgress({ name, sent: 0, total: 0 });
    try {
      const body = await packing;
      signal.throwIfAborted();
      const path = withQuery("/packages/archive", { name, command, folder: command === undefined });
      onStored(
        await upload<StoredPackage>(path, body, (sent) => setProgress({ name, sent, total: body.size }), signal),
      );
    } catch (error) {
      if (!signal.aborted) setProgress({ name, sent: 0, total: 0, trouble: messageOf(error) });
    }
  };
  const trouble = progress?.trouble ?? errorAt(["package"]);
  return (
    <>
      <div class="row">
        <FileButton
          label={text.chooseFolder}
          takes="folder"
          onChoose={(files) => void start(files[0]?.webkitRelativePath.split("/")[0] ?? "", tarOf(files))}
        />
        <FileButton
          label={text.chooseArchive}
          takes="archive"
          onChoose={([file]) => void (file && start(file.name, file, textAt(spec, ["run"])))}
        />
        <span role="status">
          {stored && (
            <Status
              tone="good"
              label={`${progress?.name ?? ""}: ${text.uploaded(stored.files, size(stored.size))}`}
            />
          )}
        </span>
      </div>
      {progress && !stored && !progress.trouble && (
        <Meter label={progress.name} used={progress.sent} total={progress.total} format={size} />
      )}
      {stored?.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <p class={trouble ? "field-error" : "hint"} aria-live="polite">
        {trouble ?? text.uploadHint}
      </p>
    </>
  );
}

/** An address names its key as in s3://KEY@BUCKET/PATH. */
const ADDRESS = /^(\w+:\/\/)?(?:([^/@]*)@)?(.*)$/s;

function Storage() {
  const { spec, set } = useForm();
  const keys = useResource<StorageKey[]>("/keys").data ?? [];
  const [, scheme = "s3://", key = "", rest = ""] = ADDRESS.exec(textAt(spec, ["package"])) ?? [];
  return (
    <>
      <KeyField path={["package"]} label={text.address} placeholder="s3://bucket/code.tar.gz" />
      <div class="fields">
        <Field label={text.key}>
          {(control) => (
            <Select
              value={key}
              choices={[["", text.noKey], ...plainChoices(keys.map(({ name }) => name))]}
              onChange={(name) => set(["package"], `${scheme}${name && `${name}@`}${rest}`)}
              {...control}
            />
          )}
        </Field>
      </div>
      <p>
        <a href="/secrets">{text.manageKeys}</a>
      </p>
    </>
  );
}

export function CodeFields({ code, onChange }: { code: Code; onChange: (changes: Partial<Code>) => void }) {
  const { spec, setSpec } = useForm();
  const { source, earlier } = code;
  const choices: Choice[] = [
    ...(earlier ? [["earlier", text.earlier(earlier.id)] as const] : []),
    ...Object.entries(text.sources),
  ];
  const choose = (chosen: string) => {
    const bare = without(spec, "package", "workdir");
    setSpec(withValue(bare, ["package"], chosen === "earlier" ? earlier?.spec.package : undefined));
    onChange({ source: chosen as Source, uploaded: undefined });
  };
  return (
    <Group title={text.code}>
      <Segments label={text.source} value={source} choices={choices} onChange={choose} />
      {source === "none" && <p class="hint">{text.noneHint}</p>}
      {source === "earlier" && <p class="hint">{text.earlierHint}</p>}
      {source === "upload" && (
        <Upload stored={code.uploaded} onStored={(uploaded) => onChange({ source, uploaded })} />
      )}
      {source === "storage" && <Storage />}
      {source === "workdir" && (
        <KeyField path={["workdir"]} label={text.workdir} hint={text.workdirHint} placeholder="~/project" />
      )}
    </Group>
  );
}

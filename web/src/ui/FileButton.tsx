// A button that asks for files, or for a folder.
import { useRef } from "preact/hooks";
import { Button } from "./Button";

interface Props {
  label: string;
  takes: "files" | "folder" | "archive";
  isPrimary?: boolean;
  onChoose: (files: File[]) => void;
}

const ATTRIBUTES = {
  files: { multiple: true },
  folder: { webkitdirectory: true },
  archive: { accept: ".zip,.tar,.gz,.tgz" },
};

export function FileButton({ label, takes, isPrimary, onChoose }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const choose = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    const files = [...(currentTarget.files ?? [])];
    currentTarget.value = "";
    if (files.length > 0) onChoose(files);
  };
  return (
    <>
      <Button
        label={label}
        icon={takes === "folder" ? "folder" : "upload"}
        kind={isPrimary ? "primary" : undefined}
        onClick={() => input.current?.click()}
      />
      <input ref={input} type="file" hidden onChange={choose} {...ATTRIBUTES[takes]} />
    </>
  );
}

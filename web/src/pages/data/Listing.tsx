// The entries of a folder, and what can be done with each.
import { download, send } from "../../api/client";
import type { HomeEntry, HomeListing } from "../../api/types";
import { viewAddress, withQuery, type Query } from "../../lib/address";
import { NOTHING, size } from "../../lib/format";
import { common } from "../../text/common";
import { data as text } from "../../text/data";
import { job } from "../../text/job";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { ask, askToDelete } from "../../ui/dialogs";
import { TextField } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Empty } from "../../ui/states";
import { Table } from "../../ui/Table";
import { When } from "../../ui/values";

interface Props {
  listing: HomeListing;
  place: Query;
  isWritable: boolean;
  onChange: () => void;
}

export function Listing({ listing, place, isWritable, onChange }: Props) {
  const isFolder = listing.entry.type === "folder";
  const pathOf = ({ name }: HomeEntry) => (isFolder ? `${listing.path}/${name}` : listing.path);
  const at = (entry: HomeEntry) => ({ ...place, path: pathOf(entry) });
  const rename = (entry: HomeEntry) =>
    ask({
      title: text.renameNamed(entry.name),
      action: text.rename,
      body: (
        <TextField label={common.name} hint={text.renameHint} name="name" defaultValue={entry.name} required />
      ),
      act: (answers) => {
        const to = answers("name").startsWith("/") ? answers("name") : `${listing.path}/${answers("name")}`;
        return send("POST", withQuery("/files/move", { ...at(entry), to })).then(onChange);
      },
    });
  const remove = (entry: HomeEntry) => {
    const recursive = entry.type === "folder";
    askToDelete(entry.name, recursive ? text.deleteFolder : text.deleteFile, () =>
      send("DELETE", withQuery("/files", { ...at(entry), recursive })).then(onChange),
    );
  };
  const nameOf = (entry: HomeEntry) => (
    <span class="entry">
      <Icon name={entry.type === "other" ? "file" : entry.type} />
      {entry.type === "folder" || entry.type === "link" ? (
        <a class="name" href={viewAddress("/files", at(entry))}>
          <bdi>{entry.name}</bdi>
        </a>
      ) : (
        <bdi>{entry.name}</bdi>
      )}
      {entry.target !== null && <span class="muted">→ {entry.target}</span>}
    </span>
  );
  const actionsOf = (entry: HomeEntry) => (
    <>
      {entry.type === "file" && (
        <Button
          label={job.downloadNamed(entry.name)}
          icon="download"
          bare
          onClick={() => download("/files/content", at(entry))}
        />
      )}
      {isWritable && (
        <Button label={text.renameNamed(entry.name)} icon="edit" bare onClick={() => rename(entry)} />
      )}
      {isWritable && (
        <Button label={common.deleteNamed(entry.name)} icon="trash" bare onClick={() => remove(entry)} />
      )}
    </>
  );
  const foldersFirst = listing.entries.toSorted(
    (a, b) => Number(b.type === "folder") - Number(a.type === "folder"),
  );
  return (
    <Table
      label={shell.files}
      rows={isFolder ? foldersFirst : [listing.entry]}
      keyOf={({ name }) => name}
      empty={
        <Empty icon="folder" title={text.emptyFolder}>
          {isWritable && <p>{text.dropHint}</p>}
        </Empty>
      }
      columns={[
        { title: common.name, look: "prose", cell: nameOf },
        { title: common.modified, minor: true, cell: (entry) => <When time={entry.modified / 1e6} /> },
        {
          title: common.size,
          look: "number",
          cell: (entry) => (entry.type === "file" ? size(entry.size) : NOTHING),
        },
      ]}
      actions={actionsOf}
    />
  );
}

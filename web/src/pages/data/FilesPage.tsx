// The user's home and the shared folder on a cloud: browsing, uploading and downloading.
import { useEffect } from "preact/hooks";
import { send } from "../../api/client";
import { useResource } from "../../api/resource";
import { signedIn } from "../../api/session";
import type { Cloud, HomeListing } from "../../api/types";
import { viewAddress, withQuery, type Query } from "../../lib/address";
import { size } from "../../lib/format";
import { setQuery, useQuery } from "../../lib/router";
import { useStore } from "../../lib/store";
import { common } from "../../text/common";
import { data as text } from "../../text/data";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { ask } from "../../ui/dialogs";
import { plainChoices, Segments, Select, TextField } from "../../ui/fields";
import { FileButton } from "../../ui/FileButton";
import { Page } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/states";
import { Meter } from "../../ui/values";
import { Listing } from "./Listing";
import { batchesEnded, progress, uploadFiles } from "./uploads";

const HOME = "/userhome";
const SHARED = "/gdata";
const PAGE_SIZE = 200;

function Crumbs({ path, place }: { path: string; place: Query }) {
  const names = path.split("/").filter(Boolean);
  return (
    <nav class="crumbs grow" aria-label={text.path}>
      {names.map((name, index) => (
        <a key={index} href={viewAddress("/files", { ...place, path: `/${names.slice(0, index + 1).join("/")}` })}>
          <bdi>{name}</bdi>
        </a>
      ))}
    </nav>
  );
}

/** Each host of an SSH cloud may have a home of its own. */
function PlaceChoice({ cloud, host }: { cloud?: string; host?: string }) {
  const { clouds, default_cloud } = signedIn().server;
  const current = cloud ?? default_cloud;
  const hasHosts = clouds.some(({ name, type }) => name === current && type === "ssh");
  const hosts =
    useResource<Cloud[]>(hasHosts ? "/clouds" : null)
      .data?.find(({ name }) => name === current)
      ?.sites.map(({ name }) => name) ?? [];
  return (
    <>
      {clouds.length > 1 && (
        <Select
          label={common.cloud}
          value={current}
          choices={plainChoices(clouds.map(({ name }) => name))}
          onChange={(name) => setQuery({ cloud: name, host: null, path: null, after: null })}
        />
      )}
      {hosts.length > 1 && (
        <Select
          label={common.host}
          value={host ?? hosts[0] ?? ""}
          choices={plainChoices(hosts)}
          onChange={(name) => setQuery({ host: name, after: null })}
        />
      )}
    </>
  );
}

function Transfer() {
  const current = useStore(progress);
  if (!current) return null;
  return (
    <Notice action={<Button label={common.cancel} onClick={current.cancel} />}>
      <Meter
        label={text.uploading(current.done, current.count, current.name)}
        used={current.sent}
        total={current.total}
        format={size}
      />
    </Notice>
  );
}

export function FilesPage() {
  const { path = HOME, cloud, host, after } = useQuery();
  const place = { cloud, host };
  const listing = useResource<HomeListing>(withQuery("/files", { ...place, path, after, limit: PAGE_SIZE }));
  const { data, reload } = listing;
  useEffect(() => batchesEnded.watch(reload), [reload]);

  const area = `${path}/`.startsWith(`${SHARED}/`) ? SHARED : HOME;
  const isWritable = area === HOME && data?.entry.type === "folder";
  const upload = (files: File[]) => {
    const isPartlyListed = Boolean(after ?? data?.next);
    const clashes = files
      .map((file) => file.webkitRelativePath.split("/")[0] || file.name)
      .filter((name) => isPartlyListed || data?.entries.some((entry) => entry.name === name));
    const start = () => uploadFiles(files, path, place);
    if (clashes.length === 0) start();
    else
      ask({
        title: text.askReplace,
        body: <pre tabIndex={0}>{[...new Set(clashes)].join("\n")}</pre>,
        action: text.replace,
        isDangerous: true,
        act: start,
      });
  };
  const drop = (event: DragEvent) => {
    event.preventDefault();
    const files = [...(event.dataTransfer?.items ?? [])]
      .filter((item) => !item.webkitGetAsEntry()?.isDirectory)
      .flatMap((item) => item.getAsFile() ?? []);
    if (isWritable && files.length > 0) upload(files);
  };
  const makeFolder = () =>
    ask({
      title: text.newFolder,
      action: text.create,
      body: <TextField label={common.name} name="name" required />,
      act: (answers) =>
        send("POST", withQuery("/files/folder", { ...place, path: `${path}/${answers("name")}` })).then(reload),
    });
  const actions = isWritable && (
    <>
      <Button label={text.newFolder} icon="plus" onClick={makeFolder} />
      <FileButton label={text.uploadFolder} takes="folder" onChoose={upload} />
      <FileButton label={text.uploadFiles} takes="files" isPrimary onChoose={upload} />
    </>
  );
  return (
    <Page title={shell.files} about={text.filesAbout} actions={actions}>
      <div class="row">
        <Segments
          label={text.area}
          value={area}
          choices={[
            [HOME, text.home],
            [SHARED, text.shared],
          ]}
          onChange={(to) => setQuery({ path: to, after: null })}
        />
        <Crumbs path={path} place={place} />
        <PlaceChoice {...place} />
      </div>
      <Transfer />
      <div class="stack" onDragOver={(event) => event.preventDefault()} onDrop={drop}>
        <Loaded from={listing}>
          {(shown) => <Listing listing={shown} place={place} isWritable={isWritable} onChange={reload} />}
        </Loaded>
      </div>
      {(after ?? data?.next) && (
        <div class="row end">
          <Button label={text.firstPage} disabled={!after} onClick={() => setQuery({ after: null })} />
          <Button label={common.nextPage} disabled={!data?.next} onClick={() => setQuery({ after: data?.next })} />
        </div>
      )}
    </Page>
  );
}

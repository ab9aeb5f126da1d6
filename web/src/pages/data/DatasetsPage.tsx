// The shared datasets, and the copies of datasets on nodes' disks.
import { send } from "../../api/client";
import { useResource } from "../../api/resource";
import type { CachedDataset, Datasets } from "../../api/types";
import { encode, viewAddress, withQuery } from "../../lib/address";
import { amount, joined, size } from "../../lib/format";
import { common } from "../../text/common";
import { data as text } from "../../text/data";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { askToDelete } from "../../ui/dialogs";
import { Page, Section } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Status, When } from "../../ui/values";

const TONES = { ready: "good", "in-use": "busy", staging: "busy", partial: "wait", dropping: "idle" } as const;

function Shared({ shared }: Pick<Datasets, "shared">) {
  return (
    <Table
      label={text.sharedDatasets}
      rows={shared}
      keyOf={({ cloud, name }) => `${cloud}/${name}`}
      empty={<Empty icon="database" title={text.noShared} />}
      columns={[
        { title: common.name, look: "prose", cell: ({ name }) => <bdi class="strong">{name}</bdi> },
        { title: common.cloud, minor: true, cell: ({ cloud }) => cloud },
        { title: common.modified, minor: true, cell: (dataset) => <When time={dataset.modified_at} /> },
      ]}
      actions={({ name, cloud }) => (
        <>
          <a href={viewAddress("/files", { cloud, path: `/gdata/${name}` })}>{text.browse}</a>
          <a href={viewAddress("/submit", { dataset: name })}>{text.useInJob}</a>
        </>
      )}
    />
  );
}

function Cached({ cached, onChange }: Pick<Datasets, "cached"> & { onChange: () => void }) {
  const drop = ({ id, name, cloud, node }: CachedDataset) =>
    askToDelete(name, text.dropCopy, () =>
      send("DELETE", withQuery(`/datasets/${encode(id)}`, { cloud, node })).then(onChange),
    );
  return (
    <Table
      label={text.cached}
      rows={cached}
      keyOf={({ cloud, node, id }) => [cloud, node, id].join("/")}
      empty={<Empty icon="server" title={text.noCached} />}
      columns={[
        { title: common.name, cell: ({ name }) => <bdi class="name">{name}</bdi> },
        {
          title: common.state,
          cell: ({ state }) => <Status tone={TONES[state]} label={text.cacheStates[state]} />,
        },
        {
          title: text.source,
          look: "wide",
          minor: true,
          cell: ({ source }) => (
            <code class="muted" title={source}>
              {source}
            </code>
          ),
        },
        { title: common.host, minor: true, cell: ({ cloud, node }) => joined(cloud, node) },
        { title: text.lastUsed, minor: true, cell: (copy) => <When time={copy.used_at} /> },
        { title: text.files, look: "number", minor: true, cell: ({ files }) => amount(files) },
        { title: common.size, look: "number", cell: (copy) => size(copy.size) },
      ]}
      actions={(copy) => (
        <Button label={common.deleteNamed(copy.name)} icon="trash" bare onClick={() => drop(copy)} />
      )}
    />
  );
}

export function DatasetsPage() {
  const datasets = useResource<Datasets>("/datasets", { every: 15_000 });
  return (
    <Page title={shell.datasets}>
      <Loaded from={datasets}>
        {({ shared, cached, skipped }) => (
          <>
            {skipped.map(({ cloud, site, reason }) => (
              <Notice key={cloud + site} tone="warn">
                {joined(cloud, site)}: {reason}
              </Notice>
            ))}
            <Section title={text.sharedDatasets} about={text.sharedAbout}>
              <Shared shared={shared} />
            </Section>
            <Section title={text.cached} about={text.cachedAbout}>
              <Cached cached={cached} onChange={datasets.reload} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

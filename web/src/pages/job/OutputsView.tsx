// The files that a job made, to download.
import { download } from "../../api/client";
import { useResource } from "../../api/resource";
import type { JobDetails, OutputFile } from "../../api/types";
import { withQuery } from "../../lib/address";
import { size } from "../../lib/format";
import { setQuery, useQuery } from "../../lib/router";
import { common } from "../../text/common";
import { job as text } from "../../text/job";
import { Button } from "../../ui/Button";
import { SearchBox } from "../../ui/fields";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { When } from "../../ui/values";
import { TaskSelect } from "./tasks";

export function OutputsView({ job }: { job: JobDetails }) {
  const { task = "0", q = "" } = useQuery();
  const files = useResource<OutputFile[]>(withQuery(`/jobs/${job.id}/files`, { task }), {
    follows: job.id,
    every: job.state === "running" ? 5000 : 0,
  });
  const save = ({ area, path }: OutputFile) => download(`/jobs/${job.id}/file`, { task, area, path });
  return (
    <>
      <div class="row">
        {job.size > 1 && (
          <TaskSelect tasks={job.tasks} value={task} onChange={(rank) => setQuery({ task: rank })} />
        )}
        <SearchBox
          label={text.filterFiles}
          value={q}
          onChange={(typed) => setQuery({ q: typed }, { replace: true })}
        />
        <span class="grow" />
        <Button
          label={text.downloadAll}
          icon="download"
          disabled={!files.data?.length}
          onClick={() => download(`/jobs/${job.id}/archive`, { task })}
        />
      </div>
      <Loaded from={files}>
        {(all) => (
          <Table
            label={text.outputs}
            rows={all.filter(({ path }) => path.toLowerCase().includes(q.toLowerCase()))}
            keyOf={(file) => `${file.area}/${file.path}`}
            empty={
              <Empty icon="file" title={text.noOutputs}>
                <p>{text.noOutputsHint}</p>
              </Empty>
            }
            columns={[
              {
                title: text.path,
                look: "prose",
                cell: ({ path, target }) => (
                  <>
                    <bdi>{path}</bdi>
                    {target && <span class="muted"> → {target}</span>}
                  </>
                ),
              },
              {
                title: text.area,
                minor: true,
                cell: (file) => <span class="muted">{text.areas[file.area]}</span>,
              },
              { title: common.modified, minor: true, cell: (file) => <When time={file.modified / 1e6} /> },
              { title: common.size, look: "number", cell: (file) => size(file.size) },
            ]}
            actions={(file) =>
              file.type === "file" && (
                <Button label={text.downloadNamed(file.path)} icon="download" bare onClick={() => save(file)} />
              )
            }
          />
        )}
      </Loaded>
    </>
  );
}

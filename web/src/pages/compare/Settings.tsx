// The keys of the job file that are not the same in all the compared jobs.
import { cloudOf } from "../../api/jobs";
import type { JobDetails, Value } from "../../api/types";
import { Swatch } from "../../chart/Chart";
import { NOTHING } from "../../lib/format";
import { curves as text } from "../../text/curves";
import { Section } from "../../ui/layout";
import { Table, type Column } from "../../ui/Table";
import { asText, isMap } from "../submit/document";
import { labelOf } from "./overlay";

function flatten(value: Value, path: string[]): [string, string][] {
  if (!isMap(value)) return [[path.join("."), asText(value)]];
  return Object.entries(value).flatMap(([key, member]) => flatten(member, [...path, key]));
}

function settingsOf(job: JobDetails): Map<string, string> {
  const settings = new Map(flatten({ ...job.trial?.parameters, ...job.spec, cloud: cloudOf(job) }, []));
  settings.delete("name");
  return settings;
}

export function Settings({ jobs }: { jobs: JobDetails[] }) {
  const all = jobs.map(settingsOf);
  const keys = [...new Set(all.flatMap((settings) => [...settings.keys()]))];
  const differing = keys.filter((key) => new Set(all.map((settings) => settings.get(key))).size > 1);
  const columns = jobs.map((job, index): Column<string> => ({
    title: job.name,
    head: (
      <>
        <Swatch colour={index} /> <bdi>{labelOf(job, jobs)}</bdi>
      </>
    ),
    cell: (key) => <code class="setting">{all[index]?.get(key) ?? NOTHING}</code>,
  }));
  return (
    <Section title={text.differences}>
      <Table
        label={text.differences}
        rows={differing}
        keyOf={(key) => key}
        columns={[{ title: text.setting, cell: (key) => <span class="strong">{key}</span> }, ...columns]}
        empty={<p class="empty">{text.sameSettings}</p>}
      />
    </Section>
  );
}

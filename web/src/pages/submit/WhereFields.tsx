// Where a job runs: its queue or cloud, its preset and its image.
import { cloudOf } from "../../api/jobs";
import { useResource } from "../../api/resource";
import { signedIn } from "../../api/session";
import type { Image, Queue } from "../../api/types";
import { duration, joined } from "../../lib/format";
import { common } from "../../text/common";
import { job } from "../../text/job";
import { submit as text } from "../../text/submit";
import type { Choice } from "../../ui/fields";
import { describePreset } from "../capacity/Queues";
import { textAt, without, withValue } from "./document";
import { Group, KeyField, KeySelect, useForm } from "./form";

function QueueFields({ queues }: { queues: Queue[] }) {
  const { spec, setSpec } = useForm();
  const usual = queues.find((queue) => queue.default);
  const queue = queues.find(({ name }) => name === textAt(spec, ["queue"])) ?? usual;
  const usualPreset = queue?.presets.find((preset) => preset.default);
  const about =
    queue &&
    joined(
      queue.description,
      cloudOf(queue),
      queue.gpu_model,
      queue.max_time !== null && `${job.timeLimit} ${duration(queue.max_time)}`,
    );
  return (
    <>
      <KeySelect
        path={["queue"]}
        label={common.queue}
        hint={spec.cloud && !spec.queue ? undefined : about}
        choices={[
          ["", spec.cloud || !usual ? common.none : text.defaultChoice(usual.name)],
          ...queues.map(({ name }): Choice => [name, name]),
        ]}
        onChange={(name) => setSpec(withValue(without(spec, "cloud", "preset"), ["queue"], name))}
      />
      {queue && queue.presets.length > 0 && (
        <KeySelect
          path={["preset"]}
          label={text.preset}
          choices={[
            [
              "",
              usualPreset && !spec.resources && !spec.roles ? text.defaultChoice(usualPreset.name) : text.noPreset,
            ],
            ...queue.presets.map((preset): Choice => [preset.name, `${preset.name}: ${describePreset(preset)}`]),
          ]}
          onChange={(name) => setSpec(withValue(name ? without(spec, "resources") : spec, ["preset"], name))}
        />
      )}
    </>
  );
}

export function WhereFields() {
  const { spec, setSpec } = useForm();
  const { server, caller } = signedIn();
  const queues = useResource<Queue[]>("/queues?brief=true").data ?? [];
  const images = useResource<Image[]>("/images").data ?? [];
  const mayNameCloud = queues.length === 0 || caller.user.admin;
  return (
    <Group title={text.where}>
      <div class="fields">
        {queues.length > 0 && <QueueFields queues={queues} />}
        {mayNameCloud && (
          <KeySelect
            path={["cloud"]}
            label={common.cloud}
            choices={[
              ["", queues.length > 0 ? text.byQueue : text.defaultChoice(server.default_cloud)],
              ...server.clouds.map(({ name }): Choice => [name, name]),
            ]}
            onChange={(name) =>
              setSpec(withValue(name ? without(spec, "queue", "preset") : spec, ["cloud"], name))
            }
          />
        )}
      </div>
      <KeyField path={["image"]} label={common.image} hint={text.imageHint} list="images" />
      <datalist id="images">
        {images.map(({ name, description }) => (
          <option key={name} value={name}>
            {description}
          </option>
        ))}
      </datalist>
    </Group>
  );
}

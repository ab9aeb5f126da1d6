// The user's own images, and those that the site offers.
import { send } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Image } from "../../api/types";
import { encode, viewAddress } from "../../lib/address";
import { size } from "../../lib/format";
import { common } from "../../text/common";
import { data as text } from "../../text/data";
import { shell } from "../../text/shell";
import { Button } from "../../ui/Button";
import { askToDelete } from "../../ui/dialogs";
import { Page, Section } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table, type Column } from "../../ui/Table";
import { toast } from "../../ui/toasts";
import { When } from "../../ui/values";

function commonColumns(): Column<Image>[] {
  return [
    { title: common.name, cell: ({ name }) => <span class="name">{name}</span> },
    {
      title: text.reference,
      look: "wide",
      minor: true,
      cell: ({ reference }) => (
        <code class="muted" title={reference}>
          {reference}
        </code>
      ),
    },
  ];
}

function Uses({ image }: { image: string }) {
  return (
    <>
      <a href={viewAddress("/submit", { image, start: "notebook" })}>{text.openNotebook}</a>
      <a href={viewAddress("/submit", { image })}>{text.useInJob}</a>
    </>
  );
}

export function ImagesPage() {
  const images = useResource<Image[]>("/images");
  const remove = ({ name }: Image) =>
    askToDelete(name, text.deleteImage, async () => {
      const { notes } = await send<{ notes: string[] }>("DELETE", `/images/${encode(name)}`);
      for (const note of notes) toast(note);
      images.reload();
    });
  return (
    <Page title={shell.images}>
      <Loaded from={images}>
        {(all) => (
          <>
            <Section title={text.ownImages} about={text.ownAbout}>
              <Table
                label={text.ownImages}
                rows={all.filter(({ kind }) => kind === "own")}
                keyOf={({ name }) => name}
                empty={<Empty icon="box" title={text.noOwn} />}
                columns={[
                  ...commonColumns(),
                  { title: text.base, minor: true, cell: ({ base }) => <code class="cut">{base}</code> },
                  { title: common.created, minor: true, cell: (image) => <When time={image.created_at} /> },
                  { title: text.added, look: "number", minor: true, cell: (image) => size(image.size) },
                ]}
                actions={(image) => (
                  <>
                    <Uses image={image.name} />
                    <Button
                      label={common.deleteNamed(image.name)}
                      icon="trash"
                      bare
                      onClick={() => remove(image)}
                    />
                  </>
                )}
              />
            </Section>
            <Section title={text.publicImages} about={text.publicAbout}>
              <Table
                label={text.publicImages}
                rows={all.filter(({ kind }) => kind === "public")}
                keyOf={({ name }) => name}
                empty={<Empty icon="box" title={text.noPublic} />}
                columns={[
                  ...commonColumns(),
                  { title: text.description, minor: true, cell: ({ description }) => description },
                ]}
                actions={({ name }) => <Uses image={name} />}
              />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

// A dense table. It never draws more than a page of rows.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { common } from "../text/common";
import { Pager } from "./Pager";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Replaces the title in the header. */
  head?: ComponentChildren;
  /** `wide` takes the spare room and is cut to it; `prose` takes it and wraps. */
  look?: "wide" | "prose" | "number" | "actions" | "check";
  /** Left out in a narrow window. */
  minor?: boolean;
}

interface Props<Row> {
  label: string;
  rows: readonly Row[];
  columns: (Column<Row> | false)[];
  keyOf: (row: Row) => string | number;
  /** The buttons and links at the end of a row. */
  actions?: (row: Row) => ComponentChildren;
  isMarked?: (row: Row) => boolean;
  empty?: ComponentChildren;
}

const PAGE_SIZE = 200;

function actionsColumn<Row>(cell: (row: Row) => ComponentChildren): Column<Row> {
  return { title: common.actions, head: <span class="unseen">{common.actions}</span>, look: "actions", cell };
}

function classOf<Row>({ look, minor }: Column<Row>): string {
  return `${look ?? ""} ${minor ? "minor" : ""}`;
}

export function Table<Row>({ label, rows, columns, keyOf, actions, isMarked, empty }: Props<Row>) {
  const [chosenPage, setPage] = useState(1);
  if (rows.length === 0) return <div class="panel">{empty ?? <p class="empty">{common.none}</p>}</div>;
  const page = Math.min(chosenPage, Math.ceil(rows.length / PAGE_SIZE));
  const shown = columns.filter((column) => column !== false).concat(actions ? actionsColumn(actions) : []);
  return (
    <>
      <div class="panel table" role="group" aria-label={label} tabIndex={0}>
        <table aria-label={label}>
          <thead>
            <tr>
              {shown.map((column, index) => (
                <th key={index} scope="col" class={classOf(column)}>
                  {column.head ?? column.title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map((row) => (
              <tr key={keyOf(row)} class={isMarked?.(row) ? "marked" : undefined}>
                {shown.map((column, index) => (
                  <td key={index} class={classOf(column)}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > PAGE_SIZE && (
        <Pager label={label} page={page} size={PAGE_SIZE} total={rows.length} onChange={setPage} />
      )}
    </>
  );
}

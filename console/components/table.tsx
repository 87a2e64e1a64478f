import type { ComponentChildren } from "preact";
import type { Paged } from "../live.js";
import { Loaded } from "./layout.js";

export interface Column<Row> {
  title: string;
  cell(row: Row): ComponentChildren;
  /**
   * On a phone, each row is a block. `main`, `bar` and `actions` span it with no label. `minor` is
   * left out, and so is `shortcut`, which is for actions that the row's own page has too.
   */
  kind?: "main" | "number" | "bar" | "actions" | "minor" | "shortcut";
}

interface TableProps<Row> {
  columns: Column<Row>[];
  keyOf(row: Row): string;
}

export function Table<Row>({ columns, rows, keyOf }: TableProps<Row> & { rows: Row[] }) {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" class={kind}>
                <span class={kind === "actions" || kind === "shortcut" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} class={kind} data-label={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A list from `usePaged`, with its loading, failed and empty states. */
export function PagedTable<Row>(props: TableProps<Row> & { paged: Paged<Row>; empty: ComponentChildren }) {
  const { paged, empty, columns, keyOf } = props;
  return (
    <>
      <Loaded live={paged}>
        {({ items }) => (items.length === 0 ? empty : <Table columns={columns} rows={items} keyOf={keyOf} />)}
      </Loaded>
      <Pager paged={paged} />
    </>
  );
}

export function Pager<Row>({ paged: { data, pageNumber, previous, next } }: { paged: Paged<Row> }) {
  if (!previous && !next) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <span>
        Page {pageNumber}
        {data?.total !== undefined && ` · ${data.total.toLocaleString("en")} in all`}
      </span>
      <button type="button" disabled={!previous} onClick={previous}>
        Previous
      </button>
      <button type="button" disabled={!next} onClick={next}>
        Next
      </button>
    </nav>
  );
}

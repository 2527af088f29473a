import type { ReactNode } from "react";

export interface Column<Row> {
  /** The column of a row's actions shows none. */
  title?: ReactNode;
  cell: (row: Row) => ReactNode;
  /** `name` heads the row and `fill` takes the spare width, and both wrap. `end` aligns right, `narrow` hugs a control. */
  look?: "name" | "fill" | "end" | "narrow";
}

interface Props<Row> {
  rows: readonly Row[];
  rowKey: (row: Row) => string | number;
  columns: Column<Row>[];
}

/** Where it has no room for its columns, each row becomes a block whose cells name themselves. */
export function Table<Row>({ rows, rowKey, columns }: Props<Row>) {
  return (
    <div className="table-room">
      <table className="table">
        <thead>
          <tr>
            {columns.map(({ title, look }, index) => (
              <th key={index} className={look}>
                {title ?? <span className="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map(({ title, cell, look }, index) => (
                <td key={index} className={look} data-title={typeof title === "string" && title ? title : undefined}>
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

import type { ReactNode } from "react";

/** The children are its rows. Each ends in a cell of buttons, of the class `actions`. */
export function RecordTable({ columns, children }: { columns: string[]; children: ReactNode }) {
  return (
    <table className="records">
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column}>{column}</th>
          ))}
          <th className="actions">Action</th>
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

import type { ReactNode } from "react";
import * as Aria from "react-aria-components";

export { Cell, Row } from "react-aria-components";

interface Props {
  label: string;
  /** The headings. The first column names its row, and a column that is `false` is left out. */
  columns: (string | false)[];
  /** `records` is for a list, and `records with-actions` for one whose last column holds buttons. */
  className?: string;
  /** A Row for each record, with a Cell for each column. */
  children: ReactNode;
}

/** A table is one stop for the Tab key, and the arrow keys move within it. */
export function Table({ label, columns, className = "records", children }: Props) {
  return (
    <Aria.Table aria-label={label} className={className}>
      <Aria.TableHeader>
        {columns.filter(Boolean).map((heading, index) => (
          <Aria.Column key={index} isRowHeader={index === 0}>
            {heading}
          </Aria.Column>
        ))}
      </Aria.TableHeader>
      <Aria.TableBody>{children}</Aria.TableBody>
    </Aria.Table>
  );
}

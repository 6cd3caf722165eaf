import type { Protocol, Summary } from "../api/types";
import { pluralise } from "../ui";
import { headlines, millimetres, type Row } from "./figures";

interface Side {
  heading: string;
  summary: Summary;
}

export function FigureTables({ sides, protocol }: { sides: Side[]; protocol: Protocol }) {
  const gross = Math.max(...sides.map(({ summary }) => summary.gross_error));
  const bins = Math.max(...sides.map(({ summary }) => summary.bins.length));
  const byBin = Array.from({ length: bins }, (_, index): Row => [
    `Bin ${index + 1}`,
    ({ bins: { [index]: bin } }) =>
      bin?.points ? `${millimetres(bin.mean_error)}, ${pluralise(bin.points, "point")}` : "–",
  ]);
  const byLandmark = protocol.landmarks.map(({ name, title }): Row => [
    title,
    ({ landmarks }) => millimetres(landmarks[name]?.mean_error),
  ]);

  return (
    <>
      <Table heading="All landmarks" rows={headlines(gross)} sides={sides} />
      {bins > 0 && <Table heading="Mean error by bin, which should rise" rows={byBin} sides={sides} />}
      <details>
        <summary>By landmark</summary>
        <Table heading="Mean error" rows={byLandmark} sides={sides} />
      </details>
    </>
  );
}

function Table({ heading, rows, sides }: { heading: string; rows: Row[]; sides: Side[] }) {
  return (
    <table aria-label={heading}>
      <thead>
        <tr>
          <th>{heading}</th>
          {sides.map((side) => (
            <th key={side.heading}>{side.heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(([label, cell]) => (
          <tr key={label}>
            <th scope="row">{label}</th>
            {sides.map((side) => (
              <td key={side.heading}>{cell(side.summary)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

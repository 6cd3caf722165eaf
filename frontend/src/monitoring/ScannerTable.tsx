import type { Series } from "./types";
import { count, orDash, percent, scannerName, seconds, withInterval } from "./wording";

export function ScannerTable({ series }: { series: Series[] }) {
  return (
    <table className="figures" aria-label="By scanner">
      <thead>
        <tr>
          <th>Scanner</th>
          <th>Cases</th>
          <th>Flag rate</th>
          <th>Corrections by bin, mm</th>
          <th>Time a case</th>
          <th>Blind reads</th>
          <th>Coverage</th>
          <th>Missed errors</th>
        </tr>
      </thead>
      <tbody>
        {series.map(({ scanner, whole }, index) => (
          <tr key={index}>
            <th scope="row">{scannerName(scanner)}</th>
            <td>{count(whole.cases)}</td>
            <td>{orDash(whole.flag_rate, percent)}</td>
            <td>
              {whole.corrections
                .map(({ bin, mean_mm }) => `${bin}:\u00a0${mean_mm.toFixed(1)}`)
                .join(" · ") || "–"}
            </td>
            <td>{orDash(whole.seconds_a_case, seconds)}</td>
            <td>{count(whole.blind_reads)}</td>
            <td>{withInterval(whole.coverage)}</td>
            <td>{withInterval(whole.missed)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

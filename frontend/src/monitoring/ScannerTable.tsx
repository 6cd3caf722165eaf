import type { Series, Share } from "./types";
import { count, orDash, percent, scannerName, seconds } from "./wording";

export function ScannerTable({ series }: { series: Series[] }) {
  return (
    <table className="figures scanners" aria-label="By scanner">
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
            <ShareCell share={whole.coverage} />
            <ShareCell share={whole.missed} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function ShareCell({ share }: { share: Share | null }) {
  if (!share) return <td>–</td>;
  return (
    <td>
      {percent(share.value)}
      <p className="hint">
        {percent(share.low)} to {percent(share.high)}
      </p>
    </td>
  );
}

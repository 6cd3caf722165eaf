import { COLOURS, Plot, type Trace } from "./Plot";
import type { Monitoring, Period, Series } from "./types";
import { count, percent, scannerName, seconds } from "./wording";

const COVERAGE = 0.9;

export function Plots({ monitoring, chosen }: { monitoring: Monitoring; chosen: Series }) {
  const starts = chosen.periods.map(({ start }) => start);
  const trace = (name: string, valueOf: (period: Period) => Trace["values"][number], series = chosen) => ({
    name,
    values: series.periods.map(valueOf),
  });
  const scanners = chosen.scanner === null ? monitoring.scanners.slice(0, COLOURS.length) : [chosen];
  const byScanner = (valueOf: (period: Period) => number | null) =>
    scanners.map((each) => trace(scannerName(each.scanner), valueOf, each));

  return (
    <div className="plots">
      <Plot
        title="Flag rate"
        hint="Of the points of new cases."
        starts={starts}
        traces={byScanner((period) => period.flag_rate)}
        format={percent}
      />
      <Plot
        title="Coverage"
        hint="Blind readers’ points inside the 90% regions, with 95% intervals."
        starts={starts}
        traces={[trace("Coverage", (period) => period.coverage)]}
        format={percent}
        target={COVERAGE}
      />
      <Plot
        title="Missed errors"
        hint={`Points unflagged and over ${monitoring.gross_mm} mm off, with 95% intervals.`}
        starts={starts}
        traces={[trace("Missed", (period) => period.missed)]}
        format={percent}
      />
      <Plot
        title="Corrections by bin"
        hint="How far checked points were moved, on average. Bin 1 is surest."
        starts={starts}
        traces={chosen.whole.corrections.map(({ bin }) =>
          trace(
            `Bin ${bin}`,
            (period) => period.corrections.find((each) => each.bin === bin)?.mean_mm ?? null,
          ),
        )}
        format={(value) => `${Number(value.toFixed(2))}\u00a0mm`}
      />
      <Plot
        title="Time a case"
        hint="For how long it was open before its signature, on average."
        starts={starts}
        traces={[
          trace("Reviews", (period) => period.seconds_a_case),
          trace("Blind reads", (period) => period.seconds_a_blind_read),
        ]}
        format={seconds}
      />
      <Plot
        title="Cases"
        hint={`Newly predicted, in each ${monitoring.days_a_period === 1 ? "day" : `${monitoring.days_a_period} days`}.`}
        starts={starts}
        traces={byScanner((period) => period.cases)}
        format={count}
      />
    </div>
  );
}

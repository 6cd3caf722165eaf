import { CartesianGrid, ErrorBar, Line, LineChart, ReferenceLine, Tooltip, XAxis, YAxis } from "recharts";
import type { Share } from "./types";

export interface Trace {
  name: string;
  /** One a period. A share is drawn with its interval. */
  values: (number | Share | null)[];
}

interface Props {
  title: string;
  hint: string;
  starts: string[];
  traces: Trace[];
  format: (value: number) => string;
  /** Where the values should lie. */
  target?: number;
}

export const COLOURS = ["#6cb8f0", "#f5b642", "#5fd3a0", "#e3b3ff", "#f58f85", "#c3ccd5"];
const AXIS = { stroke: "var(--edge)", tick: { fill: "var(--muted)", fontSize: 12 } };
const TOOLTIP = { background: "var(--raised)", borderColor: "var(--edge)" };

const dayOf = (iso: unknown) =>
  new Date(String(iso)).toLocaleDateString(undefined, { day: "numeric", month: "short", timeZone: "UTC" });
const centreOf = (value: Trace["values"][number] = null) =>
  typeof value === "number" ? value : value?.value;
const armsOf = (value: Trace["values"][number] = null) =>
  value === null || typeof value === "number"
    ? undefined
    : [value.value - value.low, value.high - value.value];

export function Plot({ title, hint, starts, traces, format, target }: Props) {
  const rows = starts.map((start, index) => ({ start, index }));
  type Row = (typeof rows)[number];
  const drawn = traces.filter(({ values }) => values.some((value) => value !== null));
  const colourOf = (trace: Trace) => COLOURS[traces.indexOf(trace) % COLOURS.length];
  return (
    <section className="card plot" aria-label={title}>
      <h2>{title}</h2>
      <p className="hint">{hint}</p>
      {drawn.length === 0 ? (
        <p className="muted nothing">Nothing in this time.</p>
      ) : (
        <LineChart responsive data={rows} title={title} margin={{ top: 10, right: 16 }}>
          <CartesianGrid stroke="var(--line)" vertical={false} />
          <XAxis
            dataKey="start"
            tickFormatter={dayOf}
            minTickGap={24}
            padding={{ left: 10, right: 10 }}
            {...AXIS}
          />
          <YAxis
            tickFormatter={format}
            domain={target ? ["auto", 1] : [0, "auto"]}
            niceTicks="snap125"
            width="auto"
            {...AXIS}
          />
          <Tooltip
            contentStyle={TOOLTIP}
            labelFormatter={dayOf}
            formatter={(value) => format(Number(value))}
          />
          {target && <ReferenceLine y={target} stroke="var(--muted)" strokeDasharray="4 4" />}
          {drawn.map((trace) => (
            <Line
              key={trace.name}
              name={trace.name}
              dataKey={({ index }: Row) => centreOf(trace.values[index])}
              stroke={colourOf(trace)}
              strokeWidth={2}
              dot={{ r: 2.5, fill: colourOf(trace) }}
              isAnimationActive={false}
            >
              {trace.values.some(armsOf) && (
                <ErrorBar
                  dataKey={({ index }: Row) => armsOf(trace.values[index])}
                  stroke={colourOf(trace)}
                  strokeWidth={1}
                  width={3}
                  isAnimationActive={false}
                />
              )}
            </Line>
          ))}
        </LineChart>
      )}
      {traces.length > 1 && (
        <ul className="row hint">
          {drawn.map((trace) => (
            <li key={trace.name}>
              <span className="swatch" style={{ background: colourOf(trace) }} /> {trace.name}
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

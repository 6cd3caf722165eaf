import type { Protocol } from "../api/types";
import { Notice, pluralise, toSentence } from "../ui";
import { passes } from "./evidence";
import { millimetres, percent } from "./figures";
import type { Contrast, Gate } from "./types";

const MEASURES: Record<string, string> = {
  error: "Mean error",
  gross: "Gross errors",
  missed: "Unflagged gross errors",
  flagged: "Points flagged",
  coverage: "Inside the 90% region",
};

interface Props {
  gate: Gate;
  protocol: Protocol;
}

export function GateVerdict({ gate, protocol }: Props) {
  return (
    <Notice tone={passes(gate.verdict) ? undefined : "warning"}>
      <strong>The gate says: {gate.verdict}.</strong> {toSentence(grounds(gate, protocol))}
    </Notice>
  );
}

function grounds(gate: Gate, protocol: Protocol): string {
  const patients = pluralise(gate.patients, "held-out patient");
  const error = gate.overall.error;
  if (!error || gate.patients < gate.fewest_patients)
    return `it has ${patients}, and needs ${gate.fewest_patients}`;
  if (gate.verdict === "worse") {
    const measures = Object.entries(MEASURES).filter(([name]) => gate.overall[name]?.worse);
    const landmarks = protocol.landmarks.filter(({ name }) =>
      Object.values(gate.landmarks[name] ?? {}).some(({ worse }) => worse),
    );
    const faults = measures.length ? measures.map(([, title]) => title) : landmarks.map(({ title }) => title);
    return `on ${patients}, worse beyond chance: ${faults.join("; ")}`;
  }
  const change = `on ${patients}, the mean error changes by ${interval("error", error)}`;
  return passes(gate.verdict)
    ? change
    : `${change}, so a rise of ${millimetres(gate.margin_mm)} is not ruled out`;
}

export function GateTable({ gate, protocol }: Props) {
  const rows = [
    { title: "All landmarks", differences: gate.overall },
    ...protocol.landmarks.map(({ name, title }) => ({ title, differences: gate.landmarks[name] ?? {} })),
  ];
  return (
    <details>
      <summary>What the gate weighed</summary>
      <table className="gate">
        <caption className="hint">
          This release less the active one, paired by patient, with 95% intervals
        </caption>
        <thead>
          <tr>
            <th>Landmark</th>
            {Object.values(MEASURES).map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ title, differences }) => (
            <tr key={title}>
              <th scope="row">{title}</th>
              {Object.keys(MEASURES).map((measure) => {
                const difference = differences[measure];
                return (
                  <td key={measure} className={difference?.worse ? "bad" : undefined}>
                    {difference ? interval(measure, difference) : "–"}
                    {difference?.worse && ": worse"}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}

function interval(measure: string, { candidate, baseline, low, high }: Contrast) {
  const [scale, digits] = measure === "error" ? [1, 2] : [100, 1];
  const change = (measure === "error" ? millimetres : percent)(candidate - baseline);
  const [from, to] = [low, high].map((end) => (scale * end).toFixed(digits));
  return `${candidate > baseline ? "+" : ""}${change} (${from}\u00a0to\u00a0${to})`;
}

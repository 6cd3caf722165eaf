import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { Link } from "react-router";
import type { Case, Class, Protocol } from "../api/types";
import { caseIdentifiers, caseTitle } from "../cases/identity";
import { CaseFacts } from "../review/CaseFacts";
import type { CaseProps } from "../review/CasePage";
import { statusOf } from "../review/landmarks/explanations";
import { GlyphIcon, lookOf } from "../review/landmarks/Glyph";
import { type Mark, marksInOrder, titleOf } from "../review/landmarks/marks";
import { Tracing } from "../review/measurements/Tracing";
import { chanceOf, CLASSES, marginOf, normalOf, valueOf } from "../review/measurements/wording";
import { levelsQuery } from "../review/viewer/levelsQuery";
import { Overlay } from "../review/viewer/Overlay";
import { fitted, Projection } from "../review/viewer/projection";
import { Radiograph } from "../review/viewer/Radiograph";
import { AS_SENT } from "../review/viewer/shading";
import { Awaiting } from "../ui/Awaiting";
import { Empty } from "../ui/Empty";
import { dateAndTime } from "../ui/wording";
import "./report.css";

const FIGURE = { width: 360, height: 440 };
/** About 300 dots an inch. */
const PRINT_DENSITY = 3;

export function Report({ opened: record, project: { protocol, synthetic } }: CaseProps) {
  const back = <Link to={`/cases/${record.id}`}>Back to the case</Link>;
  if (!record.signature)
    return (
      <Empty title="This case is not signed" action={back}>
        Its report is here once a reviewer has signed it.
      </Empty>
    );
  const marks = marksInOrder(protocol, record, []);
  const checked = marks.filter(({ status }) => status !== "unchecked").length;
  return (
    <div className="page report-page">
      <title>{`Report of case ${record.id} · Trigpoint`}</title>
      <div className="row spread unprinted">
        {back}
        <button className="primary" onClick={() => print()}>
          Print
        </button>
      </div>
      <article className="report stack">
        <header>
          <h1>{caseTitle(record)}</h1>
          <p>
            {caseIdentifiers(record)} · {protocol.title}
            {synthetic && " · synthetic image, no real patient"}
          </p>
          <p>
            Signed by <b>{record.signature.by}</b>, {dateAndTime(record.signature.at)}, at revision{" "}
            {record.revision}.{" "}
            <b>
              A person checked {checked} of {marks.length} landmarks.
            </b>{" "}
            {checked < marks.length && "The others are the model's, unchecked."}
          </p>
          {record.amendment && <p>Amended: {record.amendment}</p>}
        </header>
        <div className="side-by-side">
          <Figure record={record} protocol={protocol} marks={marks} />
          <Landmarks marks={marks} />
        </div>
        {protocol.measurements.length > 0 && <Measurements record={record} protocol={protocol} />}
        <footer>
          <CaseFacts record={record} />
        </footer>
      </article>
    </div>
  );
}

interface Props {
  record: Case;
  protocol: Protocol;
}

function Figure({ record, protocol, marks }: Props & { marks: Mark[] }) {
  const levels = useQuery(levelsQuery(record));
  const projection = useMemo(() => new Projection(record, FIGURE, fitted(record)), [record]);
  if (!levels.data) return <Awaiting query={levels} what="The image" />;
  const placed = marks.filter(({ point }) => point);
  return (
    <figure style={FIGURE}>
      <Radiograph
        levels={levels.data}
        shading={AS_SENT}
        projection={projection}
        label="Radiograph"
        density={PRINT_DENSITY}
      />
      <Overlay marks={placed} projection={projection} labelOf={(mark) => marks.indexOf(mark) + 1}>
        <Tracing protocol={protocol} marks={marks} projection={projection} stressed={protocol.measurements} />
      </Overlay>
    </figure>
  );
}

function Landmarks({ marks }: { marks: Mark[] }) {
  return (
    <table aria-label="Landmarks">
      <thead>
        <tr>
          <th>Landmark</th>
          <th>By a person</th>
        </tr>
      </thead>
      <tbody>
        {marks.map((mark, index) => (
          <tr key={mark.name}>
            <th scope="row">
              {index + 1}. {mark.title}
            </th>
            <td>
              <GlyphIcon look={lookOf(mark)} /> {statusOf(mark)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** The server's values, which are those that programs get. */
function Measurements({ record, protocol }: Props) {
  return (
    <table aria-label="Measurements">
      <thead>
        <tr>
          <th>Measurement</th>
          <th>Value, 90% interval</th>
          <th>Normal{protocol.norms && ` (${protocol.norms})`}</th>
          <th>Class</th>
          <th>Unchecked points</th>
        </tr>
      </thead>
      <tbody>
        {protocol.measurements.map((measurement) => {
          const own = record.measurements.find(({ name }) => name === measurement.name);
          const chance = (class_: Class) => own?.interval?.chances?.[class_];
          const sure = own?.class && chance(own.class);
          return (
            <tr key={measurement.name}>
              <th scope="row">
                <b>{measurement.name}</b> {measurement.title !== measurement.name && measurement.title}
              </th>
              <td className="figure">
                {own ? valueOf(own.value, own.unit) : "Not measurable"}{" "}
                {own?.interval && marginOf(own.interval, own.unit)}
              </td>
              <td className="figure">{normalOf(measurement)}</td>
              <td className="figure">
                {own?.class && CLASSES[own.class]} {sure != null && `(${chanceOf(sure)})`}
              </td>
              <td>{own && (own.unchecked.map((name) => titleOf(protocol, name)).join(", ") || "None")}</td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

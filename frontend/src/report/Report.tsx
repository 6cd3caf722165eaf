import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { Link } from "react-router";
import { unwrap, api, hasStatus } from "../api/client";
import type { Case, SignedCase } from "../api/types";
import { caseIdentifiers, caseTitle } from "../cases/identity";
import type { CaseProps } from "../review/CasePage";
import { ofCase } from "../review/caseServer";
import { GlyphIcon, lookOf } from "../review/landmarks/Glyph";
import { type Mark, UNPLACED } from "../review/landmarks/marks";
import { Tracing } from "../review/measurements/Tracing";
import { levelsQuery } from "../review/viewer/levelsQuery";
import { Overlay } from "../review/viewer/Overlay";
import { fitted, Projection } from "../review/viewer/projection";
import { Radiograph } from "../review/viewer/Radiograph";
import { AS_SENT } from "../review/viewer/shading";
import { EmptyState, formatDateTime, Loading, Notice, toSentence } from "../ui";
import { Signers } from "./Signers";
import { Values } from "./Values";
import "./report.css";

const FIGURE = { width: 360, height: 440 };
/** About 300 dots an inch. */
const PRINT_DENSITY = 3;
const POLL_MS = 5000;

const STATUSES: Record<Mark["status"], string> = {
  unchecked: "Unchecked",
  confirmed: "Confirmed",
  moved: "Placed",
  not_visible: "Not visible",
};

/** The latest signature's findings. Of the case as it now stands, it takes only the picture. */
export function Report({ opened: record, project: { synthetic } }: CaseProps) {
  const query = useQuery({
    queryKey: ["findings", record.id],
    queryFn: () =>
      unwrap(api.GET("/api/v1/cases/{case_id}/findings", ofCase(record.id))) as Promise<SignedCase>,
    gcTime: 0,
    refetchInterval: ({ state }) => !hasStatus(state.error, 404) && POLL_MS,
  });
  const back = <Link to={`/cases/${record.id}`}>Back to the case</Link>;
  if (hasStatus(query.error, 404))
    return (
      <EmptyState title="This case is not signed" action={back}>
        Its report is here once a reviewer has signed it.
      </EmptyState>
    );
  if (!query.data) return <Loading query={query} what="The report" />;

  /** Findings that a colleague has replaced in the last seconds are shown first, and not printed. */
  async function printIfLatest() {
    const shown = query.data;
    const { data, isSuccess } = await query.refetch();
    if (isSuccess && data === shown) print();
  }
  return (
    <div className="page report-page">
      <title>{`Report of case ${record.id} · Trigpoint`}</title>
      <div className="row spread unprinted">
        {back}
        <button className="primary" onClick={() => void printIfLatest()}>
          Print
        </button>
      </div>
      {query.error && (
        <Notice tone="error">A later signature may have replaced this one: {query.error.message}.</Notice>
      )}
      <Sheet signed={query.data} record={record} isSynthetic={synthetic} />
    </div>
  );
}

interface Props {
  signed: SignedCase;
  record: Case;
}

function Sheet({ signed, record, isSynthetic }: Props & { isSynthetic: boolean }) {
  const { findings, protocol, signers, amendment, withdrawal } = signed;
  const { patient, study, spacing, release } = findings;
  const identity = {
    id: record.id,
    image_name: record.image_name,
    frame: findings.frame,
    patient_name: patient?.name ?? null,
    patient_id: patient?.id || null,
    study_date: study?.date || null,
  };
  const marks = marksOf(signed);
  const checked = marks.filter(({ status }) => status !== "unchecked").length;
  return (
    <article className="report stack">
      {withdrawal ? (
        <p className="standing">
          <b>Withdrawn. These findings no longer stand.</b> {toSentence(withdrawal)}
        </p>
      ) : (
        amendment && (
          <p className="standing">
            <b>This case is being amended, so these findings may change.</b> {toSentence(amendment)}
          </p>
        )
      )}
      <header>
        <h1>{caseTitle(identity)}</h1>
        <p>
          {caseIdentifiers(identity)} · {protocol.title}
          {isSynthetic && " · synthetic image, no real patient"}
        </p>
        <p>
          Signed by <b>{findings.signed_by}</b>, {formatDateTime(findings.signed_at)}, at revision{" "}
          {signed.revision}.{" "}
          <b>
            A person checked {checked} of {marks.length} landmarks.
          </b>{" "}
          {checked < marks.length && "The others are the model's, unchecked."}
        </p>
      </header>
      <div className="side-by-side">
        <Figure signed={signed} record={record} marks={marks} />
        <Landmarks marks={marks} />
      </div>
      {protocol.measurements.length > 0 && <Values signed={signed} />}
      {signers.length > 1 && <Signers signers={signers} />}
      <footer className="facts hint">
        <span>
          {spacing
            ? `Spacing ${millimetres(spacing.x)} × ${millimetres(spacing.y)} mm (${spacing.source})`
            : "Spacing unknown"}
        </span>
        <span>Protocol version {findings.protocol_version}</span>
        {release !== null && <span>Predicted by release {release}</span>}
        <span>Trigpoint is not a certified medical device.</span>
      </footer>
    </article>
  );
}

const millimetres = (value: number) => Number(value.toPrecision(4));

function marksOf({ findings }: SignedCase): Mark[] {
  return findings.landmarks.map(({ name, title, status, point: place }) => {
    const point = place && { x: place[0], y: place[1] };
    return { ...UNPLACED, ...point, name, title, status, point, definition: "", required: false };
  });
}

function Figure({ signed: { findings, protocol }, record, marks }: Props & { marks: Mark[] }) {
  const levels = useQuery(levelsQuery(record));
  const pixel_aspect = findings.spacing ? findings.spacing.y / findings.spacing.x : findings.pixel_aspect;
  const projection = useMemo(
    () => new Projection({ ...record, pixel_aspect }, FIGURE, fitted(record)),
    [record, pixel_aspect],
  );
  if (!levels.data) return <Loading query={levels} what="The image" />;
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
              <GlyphIcon look={lookOf(mark)} /> {STATUSES[mark.status]}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

import { useNavigate } from "react-router";
import { api } from "../api/client";
import type { Project, Schemas } from "../api/types";
import { Button, Form, formatDateTime, getText, Notice, pluralise } from "../ui";
import { formatShare, scannerName } from "./format";

type DriftWarning = Schemas["DriftWarning"];

function describeEvidence({ sign, cases, seen, expected }: DriftWarning): string {
  return sign === "coverage"
    ? `in ${pluralise(cases, "blind read")} the regions held ${formatShare(1 - seen)} of the points, and not ${formatShare(1 - expected)}`
    : `in ${pluralise(cases, "case")}, ${formatShare(seen)} of the points were among the least certain, and not ${formatShare(expected)}`;
}

export function DriftWarnings({ project, warnings }: { project: Project; warnings: DriftWarning[] }) {
  const { slug, active_release: release } = project;
  const navigate = useNavigate();

  async function recalibrate(form: FormData) {
    const body = { since: getText(form, "since") || undefined };
    await api.post("/api/v1/projects/{slug}/recalibrations", { params: { path: { slug } }, body });
    await navigate(`/projects/${slug}/models`);
  }

  const [since] = warnings.map((each) => each.since).toSorted();
  if (!since)
    return release !== null && <p className="muted">There is no warning about release {release}.</p>;
  return (
    <Notice tone="warning">
      <Form onSubmit={recalibrate}>
        <h2>The calibration of release {release} no longer holds</h2>
        <ul>
          {warnings.map((each) => (
            <li key={`${each.sign} ${each.scanner}`}>
              <b>{scannerName(each.scanner)}</b>, since {formatDateTime(each.since)}: {describeEvidence(each)}
              .
            </li>
          ))}
        </ul>
        <p>
          Its flags and regions may mislead. Recalibrating makes a candidate from held-out patients’ labels,
          so it needs blind reads of the new images. If the points themselves are worse, train.
        </p>
        <div className="row">
          <Button type="submit" className="primary" name="since" value={since}>
            Recalibrate on images since then
          </Button>
          <Button type="submit">Recalibrate on all images</Button>
        </div>
      </Form>
    </Notice>
  );
}

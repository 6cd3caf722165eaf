import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "react-router";
import { unwrap, api } from "../api/client";
import type { Project } from "../api/types";
import { ErrorNotice, formatDateTime, Notice, pluralise } from "../ui";
import type { DriftWarning } from "./types";
import { percent, scannerName } from "./wording";

function evidenceOf({ sign, cases, seen, expected }: DriftWarning): string {
  return sign === "coverage"
    ? `in ${pluralise(cases, "blind read")} the regions held ${percent(1 - seen)} of the points, and not ${percent(1 - expected)}`
    : `in ${pluralise(cases, "case")}, ${percent(seen)} of the points were among the least certain, and not ${percent(expected)}`;
}

export function Warnings({ project, warnings }: { project: Project; warnings: DriftWarning[] }) {
  const { slug, active_release: release } = project;
  const navigate = useNavigate();
  const recalibration = useMutation({
    mutationFn: (since?: string) =>
      unwrap(
        api.POST("/api/v1/projects/{slug}/recalibrations", { params: { path: { slug } }, body: { since } }),
      ),
    onSuccess: () => navigate(`/projects/${slug}/models`),
  });
  const [since] = warnings.map((each) => each.since).toSorted();
  if (!since)
    return release !== null && <p className="muted">No warning stands against release {release}.</p>;
  return (
    <Notice tone="warning">
      <div className="stack">
        <h2>The calibration of release {release} no longer holds</h2>
        <ul>
          {warnings.map((each) => (
            <li key={`${each.sign} ${each.scanner}`}>
              <b>{scannerName(each.scanner)}</b>, since {formatDateTime(each.since)}: {evidenceOf(each)}.
            </li>
          ))}
        </ul>
        <p>
          Its flags and regions may mislead. Recalibrating makes a candidate from held-out patients’ labels,
          so it needs blind reads of the new images. If the points themselves are worse, train.
        </p>
        <div className="row">
          <button
            className="primary"
            disabled={recalibration.isPending}
            onClick={() => recalibration.mutate(since)}
          >
            Recalibrate on images since then
          </button>
          <button disabled={recalibration.isPending} onClick={() => recalibration.mutate(undefined)}>
            Recalibrate on all images
          </button>
        </div>
        <ErrorNotice error={recalibration.error} />
      </div>
    </Notice>
  );
}

import { useEffect, useRef } from "react";
import { useLocation } from "react-router";
import type { Job, Project, Release } from "../api/types";
import { formatDateTime, Notice, pluralise, toSentence } from "../ui";
import { Activation, Rollback } from "./Activation";
import { Comparison } from "./Comparison";
import { Facts } from "./Facts";
import { duration, millimetres } from "./figures";
import { Provenance } from "./Provenance";

interface Props {
  project: Project;
  release: Release;
  active: Release | undefined;
  comparing: Job | null | undefined;
  isNewest: boolean;
}

export function ReleaseCard({ project, release, active, comparing, isNewest }: Props) {
  const name = `Release ${release.number}`;
  const isActive = release.state === "active";
  const id = `release-${release.number}`;
  const isLinkedTo = useLocation().hash === `#${id}`;
  const card = useRef<HTMLElement>(null);
  useEffect(() => {
    if (isLinkedTo) card.current?.scrollIntoView();
  }, [isLinkedTo]);

  return (
    <section className="card stack release" aria-label={name} id={id} ref={card}>
      <div className="row spread">
        <div className="row">
          <h2>{name}</h2>
          <span className="badge" data-state={release.state}>
            {release.state}
          </span>
          <span className="hint">{formatDateTime(release.created_at)}</span>
        </div>
        <div className="row">
          <a href={`/api/v1/releases/${release.id}/archive`} download>
            Download
          </a>
          {isActive ? (
            <Rollback slug={project.slug} release={release} />
          ) : (
            <Activation project={project} release={release} active={active} />
          )}
        </div>
      </div>
      <Report release={release} />
      {release.report.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {toSentence(warning)}
        </Notice>
      ))}
      <details open={isNewest}>
        <summary>
          {active && !isActive ? `Compared with release ${active.number}` : "On held-out images"}
        </summary>
        <Comparison
          project={project}
          release={release}
          baseline={isActive ? undefined : active}
          comparing={comparing}
        />
      </details>
      <Provenance slug={project.slug} release={release} />
    </section>
  );
}

function Report({ release: { report, settings } }: { release: Release }) {
  const { errors_mm: errors, seconds } = report;
  const facts = {
    "Trained on": pluralise(report.training_images, "image"),
    "Calibrated on": pluralise(report.calibration_images, "image"),
    "Mean error in calibration": errors
      ? `${millimetres(errors.refined)} (${millimetres(errors.ensemble)} unrefined)`
      : "Not measured",
    Ensemble: `${pluralise(settings.localiser.members, "member")}, ${settings.localiser.name}, ${report.pretrained ? "pretrained" : "from scratch"}`,
    Took: `${duration(seconds)} on ${report.device}`,
  };
  return <Facts facts={facts} />;
}

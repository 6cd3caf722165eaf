import type { Job, Project, Release } from "../api/types";
import { Notice } from "../ui/Notice";
import { counted, dateAndTime, sentence } from "../ui/wording";
import { Activation } from "./Activation";
import { Comparison } from "./Comparison";
import { millimetres } from "./figures";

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
  return (
    <section className="card stack release" aria-label={name}>
      <div className="row spread">
        <div className="row">
          <h2>{name}</h2>
          <span className="badge" data-state={release.state}>
            {release.state}
          </span>
          <span className="hint">{dateAndTime(release.created_at)}</span>
        </div>
        {!isActive && <Activation slug={project.slug} release={release} active={active} />}
      </div>
      <Report release={release} />
      {release.report.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {sentence(warning)}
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
    </section>
  );
}

function Report({ release: { report, settings } }: { release: Release }) {
  const { errors_mm: errors, seconds } = report;
  const duration = seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
  const facts = {
    "Trained on": counted(report.training_images, "image"),
    "Calibrated on": counted(report.calibration_images, "image"),
    "Mean error in calibration": errors
      ? `${millimetres(errors.refined)} (${millimetres(errors.ensemble)} unrefined)`
      : "Not measured",
    Ensemble: `${counted(settings.localiser.members, "member")}, ${report.pretrained ? "pretrained" : "from scratch"}`,
    Took: `${duration} on ${report.device}`,
  };
  return (
    <dl>
      {Object.entries(facts).map(([term, value]) => (
        <div key={term}>
          <dt className="hint">{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

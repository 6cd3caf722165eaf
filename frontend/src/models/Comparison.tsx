import { unwrap, api } from "../api/client";
import type { Job, Project, Release } from "../api/types";
import { ErrorNotice, formatDateTime, Notice, pluralise } from "../ui";
import { caveat, currentResult } from "./evidence";
import { FigureTables } from "./FigureTables";
import { GateTable, GateVerdict } from "./Gate";
import { JobProgress } from "./JobProgress";
import { isUnderWay } from "./queries";
import { useProjectAction } from "./useProjectAction";

interface Props {
  project: Project;
  release: Release;
  baseline: Release | undefined;
  comparing: Job | null | undefined;
}

export function Comparison({ project, release, baseline, comparing }: Props) {
  const params = { path: { release_id: release.id } };
  const compare = useProjectAction(project.slug, () =>
    unwrap(api.POST("/api/v1/releases/{release_id}/comparisons", { params })),
  );
  const result = currentResult(release, baseline);
  const warning = caveat(release, baseline);
  const gate = baseline && result?.gate;
  const sides = [
    { release, summary: result?.candidate },
    { release: baseline, summary: result?.baseline },
  ].flatMap(({ release, summary }) =>
    release && summary ? [{ heading: `Release ${release.number} (${release.state})`, summary }] : [],
  );

  return (
    <div className="stack comparison">
      {gate && <GateVerdict gate={gate} protocol={project.protocol} />}
      {warning && <Notice tone="warning">{warning}</Notice>}
      {sides.length > 0 && <FigureTables sides={sides} protocol={project.protocol} />}
      {gate?.overall.error && <GateTable gate={gate} protocol={project.protocol} />}
      <div className="row">
        <button disabled={compare.isPending || isUnderWay(comparing)} onClick={() => compare.mutate()}>
          {baseline ? "Compare again" : result ? "Test again" : "Test it"}
        </button>
        {result && release.comparison && (
          <span className="hint">
            On {pluralise(result.images, "held-out image")}, {formatDateTime(release.comparison.created_at)}.
            {result.already_learned > 0 &&
              ` Left out: ${pluralise(result.already_learned, "image")} of patients whom a release had learned from.`}
          </span>
        )}
      </div>
      <ErrorNotice error={compare.error} />
      {comparing?.release_id === release.id && <JobProgress job={comparing} what="comparison" />}
    </div>
  );
}

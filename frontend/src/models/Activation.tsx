import { useState } from "react";
import { answer, api } from "../api/client";
import type { Release } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { ErrorNotice, Notice } from "../ui/Notice";
import { caveat, currentResult } from "./evidence";
import { millimetres } from "./figures";
import { useProjectAction } from "./useProjectAction";

export function Activation({
  slug,
  release,
  active,
}: {
  slug: string;
  release: Release;
  active: Release | undefined;
}) {
  const [isAsking, setAsking] = useState(false);
  const params = { path: { release_id: release.id } };
  const activate = useProjectAction(slug, () =>
    answer(api.POST("/api/v1/releases/{release_id}/activation", { params })),
  );
  const { candidate, baseline } = currentResult(release, active) ?? {};
  const warning = caveat(release, active);

  return (
    <>
      <button onClick={() => setAsking(true)}>Activate…</button>
      {isAsking && (
        <Dialog
          title={`Activate release ${release.number}?`}
          dismiss="Cancel"
          onDismiss={() => setAsking(false)}
          action={
            <button className="primary" disabled={activate.isPending} onClick={() => activate.mutate()}>
              Activate
            </button>
          }
        >
          <p>
            It will predict new cases, and again those that nobody has touched.
            {active && ` Release ${active.number} is retired, and can be activated again.`}
          </p>
          {candidate && baseline && (
            <Notice tone={candidate.mean_error > baseline.mean_error ? "warning" : undefined}>
              Its mean error is {millimetres(candidate.mean_error)}, against{" "}
              {millimetres(baseline.mean_error)} for the active release.
            </Notice>
          )}
          {warning && <Notice tone="warning">{warning}</Notice>}
          <ErrorNotice error={activate.error} />
        </Dialog>
      )}
    </>
  );
}

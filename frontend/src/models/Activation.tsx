import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { Project, Release } from "../api/types";
import { ErrorNotice, FormDialog, Notice, TextArea } from "../ui";
import { caveat, currentResult, passes } from "./evidence";
import { GateVerdict } from "./Gate";
import { useProjectAction } from "./useProjectAction";

interface Props {
  project: Project;
  release: Release;
  active: Release | undefined;
}

export function Activation({ project, release, active }: Props) {
  const [isAsking, setAsking] = useState(false);
  const [reason, setReason] = useState("");
  const gate = currentResult(release, active)?.gate;
  const needsReason = active && !passes(gate?.verdict);
  const warning = caveat(release, active);
  const request = {
    params: { path: { release_id: release.id } },
    body: { reason: needsReason ? reason : null },
  };
  const activate = useProjectAction(project.slug, () =>
    unwrap(api.POST("/api/v1/releases/{release_id}/activation", request)),
  );

  return (
    <>
      <button onClick={() => setAsking(true)}>Activate…</button>
      {isAsking && (
        <FormDialog
          title={`Activate release ${release.number}?`}
          submit="Activate"
          onSubmit={() => activate.mutateAsync()}
          onClose={() => setAsking(false)}
        >
          <p>
            It will predict new cases, and again those that nobody has touched.
            {active && ` One click brings release ${active.number} back.`}
          </p>
          {gate && <GateVerdict gate={gate} protocol={project.protocol} />}
          {warning && <Notice tone="warning">{warning}</Notice>}
          {needsReason && (
            <TextArea
              name="reason"
              label="Your reason to activate it all the same"
              value={reason}
              onChange={setReason}
              isRequired
            />
          )}
        </FormDialog>
      )}
    </>
  );
}

export function Rollback({ slug, release }: { slug: string; release: Release }) {
  const params = { path: { release_id: release.id } };
  const rollBack = useProjectAction(slug, () =>
    unwrap(api.POST("/api/v1/releases/{release_id}/rollback", { params })),
  );
  return (
    release.predecessor && (
      <>
        <ErrorNotice error={rollBack.error} />
        <button disabled={rollBack.isPending} onClick={() => rollBack.mutate()}>
          Roll back to release {release.predecessor.number}
        </button>
      </>
    )
  );
}

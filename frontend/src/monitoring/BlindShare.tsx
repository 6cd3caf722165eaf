import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { Project } from "../api/types";
import { useProjectAction } from "../models/useProjectAction";
import { Form, Notice, pluralise } from "../ui";

export function BlindShare({ project }: { project: Project }) {
  const { slug, blind_share: saved, cases_before_blind_reads: spared, awaited } = project;
  const [typed, setTyped] = useState(String(Number((100 * saved).toFixed(6))));
  const share = Number(typed) / 100;
  const save = useProjectAction(slug, () =>
    unwrap(api.PUT("/api/v1/projects/{slug}/blind-share", { params: { path: { slug } }, body: { share } })),
  );
  const isSaved = Math.abs(share - saved) < 1e-9 && !spared;
  return (
    <Form className="card stack" aria-label="Blind reads" onSubmit={() => save.mutateAsync()}>
      <h2>Blind reads</h2>
      {saved === 0 ? (
        <Notice tone="warning">
          None are drawn, so nobody sees the errors that the model makes with confidence, and no new case can
          calibrate or test a release. Set a share.
        </Notice>
      ) : (
        <p className="muted">
          A drawn case is traced by hand, with the prediction hidden from everybody.{" "}
          {spared
            ? `Drawing begins after ${pluralise(spared, "more predicted case")}, or as soon as you set the share.`
            : `${pluralise(awaited.blind_read ?? 0, "case")} waiting now.`}
        </p>
      )}
      <div className="row">
        <label className="choice">
          New cases to draw, in %
          <input
            name="share"
            type="number"
            min="0"
            max="100"
            step="any"
            required
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </label>
        <button className="primary" disabled={isSaved || save.isPending}>
          Set the share
        </button>
      </div>
    </Form>
  );
}

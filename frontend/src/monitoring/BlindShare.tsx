import { useState } from "react";
import { api } from "../api/client";
import { useProjectMutation } from "../api/projects";
import type { Project } from "../api/types";
import { Button, Form, Notice, pluralise, TextField, toPercentText } from "../ui";

/** Sets the share of new cases that are sampled for a blind read. */
export function BlindShare({ project }: { project: Project }) {
  const { slug, blind_share: saved, cases_before_blind_reads: casesBeforeStart, awaited } = project;
  const [percent, setPercent] = useState(toPercentText(saved));
  const share = Number(percent) / 100;
  const save = useProjectMutation(slug, () =>
    api.put("/api/v1/projects/{slug}/blind-share", { params: { path: { slug } }, body: { share } }),
  );
  const isSaved = Math.abs(share - saved) < 1e-9 && !casesBeforeStart;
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
          {casesBeforeStart
            ? `Drawing begins after ${pluralise(casesBeforeStart, "more predicted case")}, or as soon as you set the share.`
            : `${pluralise(awaited.blind_read ?? 0, "case")} waiting now.`}
        </p>
      )}
      <div className="row">
        <TextField
          label="New cases to draw, in %"
          className="field inline short"
          name="share"
          type="number"
          min={0}
          max={100}
          step="any"
          isRequired
          value={percent}
          onChange={setPercent}
        />
        <Button type="submit" className="primary" isDisabled={isSaved}>
          Set the share
        </Button>
      </div>
    </Form>
  );
}

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { unwrap, api } from "../api/client";
import type { Flagging, Project } from "../api/types";
import { percent } from "../models/figures";
import { useProjectAction } from "../models/useProjectAction";
import { projectKey } from "../api/projects";
import { ErrorNotice, Form, Loading, Notice, pluralise, useDebounced } from "../ui";

const RULES: Record<Flagging["rule"], { label: string; share?: string; usual: number }> = {
  "risk-control": {
    label: "Review the riskiest share, and more where the model needs it (recommended)",
    share: "Points to review at least, in %",
    usual: 20,
  },
  budget: {
    label: "Review a fixed share of all points, however poor the model",
    share: "Points to review, in %",
    usual: 20,
  },
  missed: {
    label: "Miss at most a share of the gross errors",
    share: "Gross errors that may be missed, in %",
    usual: 10,
  },
  "top-bin": { label: "Review each landmark's least certain bin", usual: 20 },
};

export function FlagsPage({ project }: { project: Project }) {
  const { slug } = project;
  const saved = useQuery({
    queryKey: [...projectKey(slug), "flag policy"],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/flag-policy", { params: { path: { slug } } })),
    gcTime: 0,
  });
  return (
    <div className="page">
      <title>{`Flags · ${slug} · Trigpoint`}</title>
      <div>
        <h1>Flags</h1>
        <p className="muted">Which points a reviewer must check before signing.</p>
      </div>
      {project.blind_share === 0 && (
        <Notice tone="warning">
          No cases are read blind, so nobody knows how many errors these flags miss.{" "}
          <Link to={`/projects/${slug}/monitoring`}>Set a share of blind reads.</Link>
        </Notice>
      )}
      {saved.data ? (
        <PolicyForm project={project} saved={saved.data} />
      ) : (
        <Loading query={saved} what="The flag policy" />
      )}
    </div>
  );
}

function PolicyForm({ project, saved }: { project: Project; saved: Flagging }) {
  const { slug } = project;
  const [rule, setRule] = useState(saved.rule);
  const [typed, setTyped] = useState(String(Number((100 * saved.share).toFixed(6))));
  const [classes, setClasses] = useState(saved.doubtful_classes);
  const policy = { rule, share: Number(typed) / 100, doubtful_classes: classes };
  const priced = { ...policy, share: Number(useDebounced(typed)) / 100 };
  const save = useProjectAction(slug, () =>
    unwrap(api.PUT("/api/v1/projects/{slug}/flag-policy", { params: { path: { slug } }, body: policy })),
  );
  const isSaved =
    rule === saved.rule && classes === saved.doubtful_classes && Math.abs(policy.share - saved.share) < 1e-9;

  return (
    <Form className="card stack policy" onSubmit={() => save.mutateAsync()}>
      <fieldset className="stack">
        <legend>Rule</legend>
        {(Object.keys(RULES) as Flagging["rule"][]).map((each) => (
          <label key={each} className="choice">
            <input
              type="radio"
              name="rule"
              checked={each === rule}
              onChange={() => {
                setRule(each);
                setTyped(String(RULES[each].usual));
              }}
            />
            {RULES[each].label}
          </label>
        ))}
      </fieldset>
      {RULES[rule].share && (
        <label className="field">
          {RULES[rule].share}
          <input
            name="share"
            type="number"
            min="0.1"
            max="100"
            step="any"
            required
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </label>
      )}
      <label className="choice">
        <input type="checkbox" checked={classes} onChange={(event) => setClasses(event.target.checked)} />
        Also flag the point that a doubtful class hinges on
      </label>
      <div role="status" aria-label="Cost">
        {priced.share > 0 && priced.share <= 1 && <Cost project={project} query={priced} />}
      </div>
      <p className="hint">
        {rule === "risk-control" &&
          "This rule aims to leave at most 1 point in 100 grossly wrong and unflagged. "}
        An unfamiliar image or an unknown spacing always flags. Saving changes the flags of the cases that
        nobody has touched.
      </p>
      <div className="row">
        <button className="primary" disabled={isSaved || save.isPending}>
          Save
        </button>
        {isSaved && <span className="muted">This policy is in use.</span>}
      </div>
    </Form>
  );
}

function Cost({ project, query }: { project: Project; query: Flagging }) {
  const { slug } = project;
  const { data, error } = useQuery({
    queryKey: [...projectKey(slug), "flag cost", query, project.active_release],
    queryFn: () =>
      unwrap(api.GET("/api/v1/projects/{slug}/flag-cost", { params: { path: { slug }, query } })),
    placeholderData: keepPreviousData,
  });
  if (!data) return <ErrorNotice error={error} />;
  if (!data.cost) return <Notice>The cost is known once a release is active. Train one under Models.</Notice>;

  const { release, reviewed, cases, budget, missed, risk, allowed_risk, gross_errors, gross_mm } = data.cost;
  if (gross_errors === null)
    return (
      <Notice tone="warning">
        Release {release} had too few images to calibrate on, so it flags every point.
      </Notice>
    );
  if (data.cost.needs_recalibration)
    return (
      <Notice tone="warning">
        Release {release} was calibrated for a wider tolerance than the protocol has now, so its missed errors
        are unknown. Reviewers check <b>{percent(reviewed)}</b> of all points. Recalibrate it under Models.
      </Notice>
    );
  const errors = `${pluralise(gross_errors, "error")} over ${gross_mm} mm`;
  const isRisky = risk !== null && risk > allowed_risk;
  return (
    <Notice tone={reviewed === 1 || isRisky ? "warning" : undefined}>
      With release {release}, reviewers check {cases ? "about" : "at least"} <b>{percent(reviewed)}</b> of all
      points, or <b>{(reviewed * project.protocol.landmarks.length).toFixed(1)}</b> a case.{" "}
      {cases
        ? `That counts every kind of flag, on its latest ${pluralise(cases, "case")}. `
        : "Doubtful classes and unfamiliar images add to that, and are counted once it has predicted a case. "}
      {query.rule === "missed" && budget === 1
        ? `Its held-out images hold ${errors}, which allows no promise this strict with less review.`
        : missed !== null &&
          `Of the ${errors} on its held-out images, the rule misses ${percent(missed)}, which is ${percent(risk)} of all points.`}
    </Notice>
  );
}

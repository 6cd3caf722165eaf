import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { answer, api } from "../api/client";
import type { Flagging, Project } from "../api/types";
import { percent } from "../models/figures";
import { useProjectAction } from "../models/useProjectAction";
import { projectKey } from "../projects/queries";
import { Awaiting } from "../ui/Awaiting";
import { ErrorNotice, Notice } from "../ui/Notice";
import { counted } from "../ui/wording";

const RULES: Record<Flagging["rule"], { label: string; share?: string; usual: number }> = {
  budget: { label: "Review the riskiest share of all points", share: "Points to review, in %", usual: 20 },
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
    queryFn: () => answer(api.GET("/api/v1/projects/{slug}/flag-policy", { params: { path: { slug } } })),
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
        <Awaiting query={saved} what="The flag policy" />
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
  const save = useProjectAction(slug, () =>
    answer(api.PUT("/api/v1/projects/{slug}/flag-policy", { params: { path: { slug } }, body: policy })),
  );
  const isSaved =
    rule === saved.rule && classes === saved.doubtful_classes && Math.abs(policy.share - saved.share) < 1e-9;

  return (
    <form
      className="card stack policy"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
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
      <div role="status" aria-label="Cost">
        {policy.share > 0 && policy.share <= 1 && <Cost project={project} rule={rule} share={policy.share} />}
      </div>
      <label className="choice">
        <input type="checkbox" checked={classes} onChange={(event) => setClasses(event.target.checked)} />
        Also flag the point that a doubtful class hinges on
      </label>
      <p className="hint">
        An unfamiliar image or an unknown spacing always flags. Saving predicts again the cases that nobody
        has touched.
      </p>
      <ErrorNotice error={save.error} />
      <div className="row">
        <button className="primary" disabled={isSaved || save.isPending}>
          Save
        </button>
        {isSaved && <span className="muted">This policy is in use.</span>}
      </div>
    </form>
  );
}

function Cost({ project, ...query }: { project: Project } & Pick<Flagging, "rule" | "share">) {
  const { slug } = project;
  const { data, error } = useQuery({
    queryKey: [...projectKey(slug), "flag cost", query, project.active_release],
    queryFn: () =>
      answer(api.GET("/api/v1/projects/{slug}/flag-cost", { params: { path: { slug }, query } })),
    placeholderData: keepPreviousData,
  });
  if (!data) return <ErrorNotice error={error} />;
  if (!data.cost) return <Notice>The cost is known once a release is active. Train one under Models.</Notice>;

  const { release, reviewed, missed, gross_errors, gross_mm } = data.cost;
  if (gross_errors === null)
    return (
      <Notice tone="warning">
        Release {release} had too few images to calibrate on, so it flags every point.
      </Notice>
    );
  const errors = `${counted(gross_errors, "error")} over ${gross_mm} mm`;
  return (
    <Notice tone={reviewed === 1 ? "warning" : undefined}>
      With release {release}, reviewers check about <b>{percent(reviewed)}</b> of all points, or{" "}
      <b>{(reviewed * project.protocol.landmarks.length).toFixed(1)}</b> a case.{" "}
      {query.rule === "missed" && reviewed === 1
        ? `Its held-out images hold ${errors}, which allows no promise this strict with less review.`
        : missed !== null && `Of the ${errors} on its held-out images, that misses ${percent(missed)}.`}
    </Notice>
  );
}

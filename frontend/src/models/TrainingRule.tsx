import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import { ErrorNotice, formatDateTime, FormDialog, getText, pluralise } from "../ui";
import { ruleQuery } from "./queries";
import type { Rule } from "./types";

export function TrainingRule({ slug }: { slug: string }) {
  const queries = useQueryClient();
  const { data: rule, error } = useQuery(ruleQuery(slug));
  const [isEditing, setEditing] = useState(false);
  if (!rule) return <ErrorNotice error={error} />;

  async function save(form: FormData) {
    const next = getText(form, "next_at");
    const body = {
      after_reviews: Number(getText(form, "after_reviews")) || null,
      every_days: Number(getText(form, "every_days")) || null,
      next_at: next ? new Date(next).toISOString() : null,
      from_active: form.has("from_active"),
    };
    const saved = await unwrap(
      api.PUT("/api/v1/projects/{slug}/training-rule", { params: { path: { slug } }, body }),
    );
    queries.setQueryData(ruleQuery(slug).queryKey, saved);
  }

  return (
    <div className="row spread">
      <span className="muted">{describe(rule)}</span>
      <button onClick={() => setEditing(true)}>Set a rule…</button>
      {isEditing && (
        <FormDialog title="Train by rule" submit="Save" onSubmit={save} onClose={() => setEditing(false)}>
          <p>
            A rule trains with the active release’s settings, and never activates. Empty fields turn it off.
          </p>
          <label className="field">
            After so many newly signed cases
            <input name="after_reviews" type="number" min={1} defaultValue={rule.after_reviews ?? ""} />
          </label>
          <label className="field">
            Every so many days, if there are new labels
            <input name="every_days" type="number" min={1} max={366} defaultValue={rule.every_days ?? ""} />
          </label>
          <label className="field">
            Beginning on, or only once on
            <input
              name="next_at"
              type="datetime-local"
              defaultValue={rule.next_at ? localTime(rule.next_at) : ""}
            />
          </label>
          <label className="choice">
            <input name="from_active" type="checkbox" defaultChecked={rule.from_active} />
            Start from the active release’s weights
          </label>
        </FormDialog>
      )}
    </div>
  );
}

function describe({ after_reviews: reviews, every_days: days, next_at: next, new_reviews: soFar }: Rule) {
  const causes = [
    reviews && `after ${pluralise(reviews, "newly signed case")} (${soFar} so far)`,
    days && next && `every ${pluralise(days, "day")} (next on ${formatDateTime(next)})`,
    !days && next && `once on ${formatDateTime(next)}, if there are new labels`,
  ].filter(Boolean);
  return causes.length
    ? `A training starts by itself ${causes.join(", and ")}.`
    : "No training starts by itself.";
}

/** As a datetime-local input takes it. */
function localTime(iso: string) {
  const time = new Date(iso);
  return new Date(time.getTime() - 60_000 * time.getTimezoneOffset()).toISOString().slice(0, 16);
}

import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { Release, Training } from "../api/types";
import { ErrorNotice, Form } from "../ui";
import { choicesQuery } from "./queries";
import { SettingsFields } from "./SettingsFields";
import { changesOf, type Edits, fieldsOf } from "./settingsSchema";
import { useProjectAction } from "./useProjectAction";

type Preset = NonNullable<Training["preset"]>;

const PRESETS: Record<Preset, string> = {
  quick: "Quick: a small ensemble, for a CPU",
  standard: "Standard: the full ensemble",
  best: "Best: the largest ensemble, for a GPU",
};

interface Props {
  slug: string;
  active: Release | undefined;
  isBusy: boolean;
}

export function TrainingForm({ slug, active, isBusy }: Props) {
  const choices = useQuery(choicesQuery);
  const [preset, setPreset] = useState<Preset | "">(active ? "" : "quick");
  const [fromActive, setFromActive] = useState(false);
  const [edits, setEdits] = useState<Edits>({});
  const fields = fieldsOf(choices.data?.settings_schema ?? {});
  const base = preset ? choices.data?.presets[preset] : active?.settings;

  const params = { path: { slug } };
  const body = { preset: preset || null, settings: changesOf(fields, edits), from_active: fromActive };
  const start = useProjectAction(slug, () =>
    unwrap(api.POST("/api/v1/projects/{slug}/trainings", { params, body })),
  );
  const recalibrate = useProjectAction(slug, () =>
    unwrap(api.POST("/api/v1/projects/{slug}/recalibrations", { params })),
  );
  const isWaiting = isBusy || start.isPending || recalibrate.isPending;

  return (
    <Form
      // A browser cannot point at a bad field that is folded away.
      onInvalid={({ currentTarget }) => currentTarget.querySelector("details")?.setAttribute("open", "")}
      onSubmit={() => {
        recalibrate.reset();
        return start.mutateAsync();
      }}
    >
      <div className="row">
        <select
          aria-label="Settings"
          value={preset}
          onChange={({ target }) => setPreset(target.value as Preset | "")}
        >
          {active && <option value="">Same settings as the active release</option>}
          {Object.entries(PRESETS).map(([name, label]) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </select>
        {active && (
          <label className="choice">
            <input
              type="checkbox"
              checked={fromActive}
              onChange={({ target }) => setFromActive(target.checked)}
            />
            Start from release {active.number}’s weights
          </label>
        )}
        <button className="primary" disabled={isWaiting}>
          Start training
        </button>
        {active && (
          <button
            type="button"
            disabled={isWaiting}
            title="Keeps the networks, and fits bins, regions and flags to today’s held-out labels"
            onClick={() => {
              start.reset();
              recalibrate.mutate();
            }}
          >
            Only recalibrate
          </button>
        )}
      </div>
      <ErrorNotice error={recalibrate.error ?? choices.error} />
      {base && (
        <details>
          <summary>Methods and settings</summary>
          <SettingsFields fields={fields} base={base} edits={edits} onChange={setEdits} />
          <button type="button" disabled={!Object.keys(edits).length} onClick={() => setEdits({})}>
            Undo my changes
          </button>
        </details>
      )}
    </Form>
  );
}

import { useState } from "react";
import { Link, useSearchParams } from "react-router";
import { mayReview, useUser } from "../accounts/user";
import type { Project } from "../api/types";
import { FirstHandful } from "../models/FirstHandful";
import { ErrorNotice, Notice } from "../ui";
import { CaseList } from "./CaseList";
import { DropZone } from "./DropZone";
import { LeftOut } from "./LeftOut";
import { UnsavedWork, useStart } from "./starting";
import { STATES, TABS } from "./tabs";
import { UploadControls, UploadResults } from "./Upload";
import { useUploadQueue } from "./UploadSession";
import "./worklist.css";

const LEFT_OUT = "left-out" as const;

export function WorklistPage({ project }: { project: Project }) {
  const user = useUser();
  const [search] = useSearchParams();
  const state = [...STATES, LEFT_OUT].find((each) => each === search.get("state")) ?? "open";
  const uploads = useUploadQueue();
  const [spacing, setSpacing] = useState("");
  const upload = (files: File[]) => uploads.add(project.slug, files, spacing ? Number(spacing) : undefined);
  const start = useStart(project.slug);

  return (
    <DropZone onFiles={mayReview(user) ? upload : undefined}>
      <title>{`Worklist · ${project.slug} · Trigpoint`}</title>
      <div className="row spread">
        <div>
          <h1>Worklist</h1>
          <p className="muted">{project.protocol.title}</p>
        </div>
        {mayReview(user) && (
          <div className="row">
            <UploadControls spacing={spacing} onSpacing={setSpacing} onFiles={upload} />
            <button
              className="primary"
              disabled={!project.cases.open || start.isPending}
              onClick={() => start.mutate()}
            >
              Start reviewing
            </button>
          </div>
        )}
      </div>
      <ErrorNotice error={start.error} />
      <UnsavedWork />
      {project.active_release === null && (
        <Notice>
          This project has no active release, so landmarks are placed by hand.{" "}
          {user.role === "admin" && <Link to="models">Train or activate one.</Link>}
        </Notice>
      )}
      {project.active_release === null && <FirstHandful project={project} />}
      {project.calibration_in_doubt && (
        <Notice tone="warning">
          The model’s calibration no longer holds for some new images, so look closely at unflagged points
          too. {user.role === "admin" && <Link to="monitoring">See why, and recalibrate.</Link>}
        </Notice>
      )}
      <UploadResults slug={project.slug} />
      <nav className="tabs" aria-label="Cases by state">
        {STATES.map((each) => (
          <Link key={each} to={`?state=${each}`} aria-current={each === state ? "page" : undefined}>
            {TABS[each].label} <span className="badge">{project.cases[each] ?? 0}</span>
          </Link>
        ))}
        <Link to={`?state=${LEFT_OUT}`} aria-current={state === LEFT_OUT ? "page" : undefined}>
          Left out
        </Link>
      </nav>
      {state === LEFT_OUT ? <LeftOut slug={project.slug} /> : <CaseList project={project} state={state} />}
    </DropZone>
  );
}

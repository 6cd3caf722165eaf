import { Link, useSearchParams } from "react-router";
import { mayReview, useUser } from "../accounts/user";
import type { Project } from "../api/types";
import { Notice } from "../ui/Notice";
import { CaseList } from "./CaseList";
import { DropZone } from "./DropZone";
import { STATES, TABS } from "./tabs";
import { UploadControls, UploadResults } from "./Upload";
import { useUploads } from "./useUploads";
import "./worklist.css";

export function WorklistPage({ project }: { project: Project }) {
  const user = useUser();
  const [search] = useSearchParams();
  const state = STATES.find((each) => each === search.get("state")) ?? "open";
  const uploads = useUploads(project.slug);

  return (
    <DropZone onFiles={mayReview(user) ? uploads.add : undefined}>
      <title>{`Worklist · ${project.slug} · Trigpoint`}</title>
      <div className="row spread">
        <div>
          <h1>Worklist</h1>
          <p className="muted">{project.protocol.title} · riskiest first</p>
        </div>
        {mayReview(user) && <UploadControls uploads={uploads} />}
      </div>
      {project.active_release === null && (
        <Notice>
          This project has no active release, so landmarks are placed by hand.{" "}
          {user.role === "admin" && <Link to="models">Train or activate one.</Link>}
        </Notice>
      )}
      <UploadResults uploads={uploads} />
      <nav className="tabs" aria-label="Cases by state">
        {STATES.map((each) => (
          <Link key={each} to={`?state=${each}`} aria-current={each === state ? "page" : undefined}>
            {TABS[each].label} <span className="badge">{project.cases[each] ?? 0}</span>
          </Link>
        ))}
      </nav>
      <CaseList key={state} project={project} state={state} />
    </DropZone>
  );
}

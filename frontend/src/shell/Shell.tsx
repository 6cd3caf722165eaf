import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link, NavLink, useNavigate } from "react-router";
import { useUser } from "../accounts/user";
import { Problems } from "../admin/Problems";
import { unwrap, api } from "../api/client";
import type { Project } from "../api/types";
import { projectsQuery } from "../api/projects";
import { Dialog } from "../ui";
import { UploadStatus, useUploadQueue } from "../uploads/UploadSession";
import logo from "../ui/logo.svg";
import "./shell.css";

const FOR_ADMINS = {
  monitoring: "Monitoring",
  models: "Models",
  flags: "Flags",
  labels: "Labels",
  pacs: "PACS",
  jobs: "Jobs",
};

export function Shell({ project, children }: { project?: Project; children: ReactNode }) {
  return (
    <div className="shell">
      <header>
        <Link to="/" className="brand">
          <img src={logo} alt="" /> Trigpoint
        </Link>
        {project ? (
          <ProjectNavigation project={project} />
        ) : (
          <nav aria-label="Pages">
            <NavLink to="/">Worklist</NavLink>
          </nav>
        )}
        <Account />
      </header>
      <main>{children}</main>
    </div>
  );
}

function ProjectNavigation({ project }: { project: Project }) {
  const projects = useQuery(projectsQuery).data ?? [];
  const slugs = new Set([...projects, project].map(({ slug }) => slug));
  const isAdmin = useUser().role === "admin";
  const navigate = useNavigate();
  return (
    <>
      <select
        aria-label="Project"
        value={project.slug}
        onChange={(event) => void navigate(`/projects/${event.target.value}`)}
      >
        {[...slugs].map((slug) => (
          <option key={slug}>{slug}</option>
        ))}
      </select>
      <nav aria-label="Pages">
        <NavLink to={`/projects/${project.slug}`} end>
          Worklist
        </NavLink>
        <NavLink to={`/projects/${project.slug}/agreement`}>Agreement</NavLink>
        {isAdmin &&
          Object.entries(FOR_ADMINS).map(([path, label]) => (
            <NavLink key={path} to={`/projects/${project.slug}/${path}`}>
              {label}
            </NavLink>
          ))}
      </nav>
      {project.synthetic && (
        <p className="synthetic">
          Synthetic<span> images: no real patients</span>
        </p>
      )}
    </>
  );
}

function Account() {
  const user = useUser();
  const navigate = useNavigate();
  const uploads = useUploadQueue();
  const [isAsking, setAsking] = useState(false);
  const logOut = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/logout")),
    onSuccess: () => navigate("/login"),
  });
  return (
    <div className="account">
      <UploadStatus />
      {logOut.error && (
        <span role="alert" className="bad">
          Still logged in: {logOut.error.message}
        </span>
      )}
      {user.role === "admin" && <Problems />}
      {user.role === "admin" && (
        <nav aria-label="Installation">
          <NavLink to="/admin">Manage</NavLink>
        </nav>
      )}
      <span className="who">
        {user.name} {user.name !== user.role && <span className="muted">· {user.role}</span>}
      </span>
      <button
        className="quiet"
        onClick={() => (uploads.snapshot().waiting.length > 0 ? setAsking(true) : logOut.mutate())}
      >
        Log out
      </button>
      {isAsking && (
        <Dialog
          title="Files are still being uploaded"
          dismiss="Stay"
          onClose={() => setAsking(false)}
          action={<button onClick={() => logOut.mutate()}>Log out and stop</button>}
        >
          <p>Logging out stops the upload.</p>
        </Dialog>
      )}
    </div>
  );
}

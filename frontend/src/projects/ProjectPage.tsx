import { useQuery } from "@tanstack/react-query";
import { type ComponentType, Fragment } from "react";
import { useParams } from "react-router";
import { AdminsOnly } from "../admin/AdminPage";
import { hasStatus } from "../api/client";
import type { Project } from "../api/types";
import { Shell } from "../shell/Shell";
import { Loading } from "../ui";
import { projectQuery } from "../api/projects";

interface Props {
  content: ComponentType<{ project: Project }>;
  isForAdmins?: boolean;
}

/** Loads the project that the address names, and keeps its counts fresh. */
export function ProjectPage({ content: Content, isForAdmins }: Props) {
  const { slug = "" } = useParams();
  const project = useQuery({
    ...projectQuery(slug),
    refetchInterval: ({ state }) =>
      !hasStatus(state.error, 404) && (state.data?.cases.predicting ? 1500 : 3000),
  });
  const Guard = isForAdmins ? AdminsOnly : Fragment;
  return (
    <Shell project={project.data}>
      {project.data ? (
        <Guard>
          <Content key={slug} project={project.data} />
        </Guard>
      ) : (
        <Loading query={project} what="The project" />
      )}
    </Shell>
  );
}

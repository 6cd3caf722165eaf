import { useQuery } from "@tanstack/react-query";
import type { ComponentType } from "react";
import { useParams } from "react-router";
import type { Project } from "../api/types";
import { Shell } from "../shell/Shell";
import { Awaiting } from "../ui/Awaiting";
import { projectQuery } from "./queries";

/** Loads the project that the address names, and keeps its counts fresh. */
export function ProjectPage({ content: Content }: { content: ComponentType<{ project: Project }> }) {
  const { slug = "" } = useParams();
  const project = useQuery({
    ...projectQuery(slug),
    refetchInterval: ({ state }) => (state.data?.cases.predicting ? 1500 : 5000),
  });
  return (
    <Shell project={project.data}>
      {project.data ? (
        <Content key={slug} project={project.data} />
      ) : (
        <Awaiting query={project} what="The project" />
      )}
    </Shell>
  );
}

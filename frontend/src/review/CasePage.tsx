import { useQuery } from "@tanstack/react-query";
import { useLoaderData, useParams } from "react-router";
import type { ComponentType } from "react";
import type { Case, Project } from "../api/types";
import { projectQuery } from "../projects/queries";
import { NotFound } from "../shell/DeadEnds";
import { Shell } from "../shell/Shell";
import { Awaiting } from "../ui/Awaiting";
import { caseQuery, type loadCase } from "./caseServer";

export interface CaseProps {
  opened: Case;
  project: Project;
}

interface Props {
  content: ComponentType<CaseProps>;
}

/** Loads the case that the address names, and its project. */
export function CasePage({ content }: Props) {
  const id = Number(useParams().id);
  return Number.isInteger(id) ? <LoadCase id={id} content={content} /> : <NotFound />;
}

function LoadCase({ id, content }: Props & { id: number }) {
  const opened = useQuery({ ...caseQuery(id), initialData: useLoaderData<typeof loadCase>() });
  return opened.data ? (
    <LoadProject opened={opened.data} content={content} />
  ) : (
    <Shell>
      <Awaiting query={opened} what="The case" />
    </Shell>
  );
}

function LoadProject({ opened, content: Content }: Props & { opened: Case }) {
  const project = useQuery(projectQuery(opened.project));
  return (
    <Shell project={project.data}>
      {project.data ? (
        <Content key={opened.id} opened={opened} project={project.data} />
      ) : (
        <Awaiting query={project} what="The project" />
      )}
    </Shell>
  );
}

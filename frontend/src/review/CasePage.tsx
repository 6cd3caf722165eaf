import { useQuery } from "@tanstack/react-query";
import { type ComponentType, useState } from "react";
import { useLoaderData, useParams } from "react-router";
import { hasStatus } from "../api/client";
import type { Case, Project } from "../api/types";
import { projectQuery } from "../api/projects";
import { NotFound } from "../shell/DeadEnds";
import { Shell } from "../shell/Shell";
import { Loading } from "../ui";
import { caseQuery, type loadCase, revisionQuery } from "./caseServer";
import { MissingCase } from "./MissingCase";

export interface CaseProps {
  opened: Case;
  project: Project;
}

interface Props {
  content: ComponentType<CaseProps>;
}

const POLL_MS = 5000;

/** Loads the case that the address names, and its project. Clears the page once the case is out of reach. */
export function CasePage({ content }: Props) {
  const id = Number(useParams().id);
  return Number.isInteger(id) ? <LoadCase id={id} content={content} /> : <NotFound />;
}

function LoadCase({ id, content }: Props & { id: number }) {
  const opened = useQuery({ ...caseQuery(id), initialData: useLoaderData<typeof loadCase>() });
  const [missing, setMissing] = useState<{ id: number; slug: string | undefined }>();
  const isMissing = missing?.id === id;
  const { error } = useQuery({ ...revisionQuery(id), refetchInterval: POLL_MS, enabled: !isMissing });
  if (!isMissing && (hasStatus(error, 404) || hasStatus(opened.error, 404)))
    setMissing({ id, slug: opened.data?.project });

  if (isMissing) return <MissingCase {...missing} />;
  return opened.data ? (
    <LoadProject opened={opened.data} content={content} />
  ) : (
    <Shell>
      <Loading query={opened} what="The case" />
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
        <Loading query={project} what="The project" />
      )}
    </Shell>
  );
}

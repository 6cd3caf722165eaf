import { skipToken, useQuery, useQueryClient } from "@tanstack/react-query";
import { type ComponentType, useEffect, useState } from "react";
import { Link, useLoaderData, useParams } from "react-router";
import { useUser } from "../accounts/user";
import { hasStatus } from "../api/client";
import { projectQuery, projectsQuery } from "../api/projects";
import type { Case, Project } from "../api/types";
import { NotFound } from "../shell/ErrorPages";
import { Shell } from "../shell/Shell";
import { EmptyState, Loading } from "../ui";
import { discardDrafts } from "./drafts";
import { pixelsKey } from "./pixels";
import { caseQuery, type loadCase, revisionQuery } from "./queries";

export interface CaseProps {
  opened: Case;
  project: Project;
}

interface Props {
  content: ComponentType<CaseProps>;
}

const POLL_MS = 5000;

/** Loads the case that the address names, and its project. Clears the page if the case becomes unavailable. */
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

/** Says why the server does not give the case, and deletes what this browser holds of it. */
function MissingCase({ id, slug }: { id: number; slug: string | undefined }) {
  const user = useUser();
  const queryClient = useQueryClient();
  useEffect(() => {
    discardDrafts(user, id);
    queryClient.removeQueries({ queryKey: pixelsKey(id) });
    queryClient.removeQueries(projectsQuery);
  }, [user, id, queryClient]);

  // An erased case and another project's case both give a 404. Asking for the project tells them apart.
  const project = useQuery({ ...projectQuery(slug ?? ""), ...(!slug && { queryFn: skipToken }) });
  function describeCause() {
    if (hasStatus(project.error, 404)) return `You are no longer a member of the project ${slug}.`;
    if (project.isSuccess && project.isFetchedAfterMount) return "Its patient has been erased.";
    return "There is no such case, its patient has been erased, or you are not a member of its project.";
  }
  return (
    <Shell>
      <title>No case · Trigpoint</title>
      <EmptyState
        isWholePage
        title={`Case ${id} is not available`}
        action={<Link to="/">Go to the worklist</Link>}
      >
        {describeCause()} Nothing of it is kept in this browser.
      </EmptyState>
    </Shell>
  );
}

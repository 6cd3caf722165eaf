import { skipToken, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { Link } from "react-router";
import { useUser } from "../accounts/user";
import { hasStatus } from "../api/client";
import { projectQuery, projectsQuery } from "../api/projects";
import { Shell } from "../shell/Shell";
import { EmptyState } from "../ui";
import { discardKeptTexts } from "./actions/useKeptText";
import { discardDrafts } from "./saving/drafts";

/** Stands in for a case that the server no longer gives, and drops what this browser held of it. */
export function MissingCase({ id, slug }: { id: number; slug: string | undefined }) {
  const user = useUser();
  const queries = useQueryClient();
  useEffect(() => {
    discardDrafts(user, id);
    discardKeptTexts(user, id);
    queries.removeQueries({ queryKey: ["levels", id] });
    queries.removeQueries(projectsQuery);
  }, [user, id, queries]);

  // The server does not tell a stranger which cases exist, so the project says which of the two it is.
  const project = useQuery({ ...projectQuery(slug ?? ""), ...(!slug && { queryFn: skipToken }) });
  function cause() {
    if (hasStatus(project.error, 404)) return `You are no longer a member of the project ${slug}.`;
    if (project.isSuccess && project.isFetchedAfterMount) return "Its patient has been erased.";
    return "There is no such case, its patient has been erased, or you are not a member of its project.";
  }
  return (
    <Shell>
      <title>No case · Trigpoint</title>
      <EmptyState title={`Case ${id} is not available`} action={<Link to="/">Go to the worklist</Link>}>
        {cause()} Nothing of it is kept in this browser.
      </EmptyState>
    </Shell>
  );
}

import { useQuery } from "@tanstack/react-query";
import { Link, Navigate } from "react-router";
import { useUser } from "../accounts/user";
import { Shell } from "../shell/Shell";
import { EmptyState, Loading } from "../ui";
import { projectsQuery } from "../api/projects";

export function FirstProject() {
  const projects = useQuery({ ...projectsQuery, refetchOnMount: "always" });
  const isAdmin = useUser().role === "admin";
  // An older list may lead to a project that the person has since left.
  const known = projects.isFetchedAfterMount ? projects.data : undefined;
  const first = known?.[0];
  if (first) return <Navigate to={`/projects/${first.slug}`} replace />;

  return (
    <Shell>
      {!known ? (
        <Loading query={projects} what="The projects" />
      ) : isAdmin ? (
        <EmptyState title="There is no project yet">
          <Link to="/admin/projects">Add the first one</Link>.
        </EmptyState>
      ) : (
        <EmptyState title="You belong to no project">Ask an admin to add you to one.</EmptyState>
      )}
    </Shell>
  );
}

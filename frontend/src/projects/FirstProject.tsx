import { useQuery } from "@tanstack/react-query";
import { Navigate } from "react-router";
import { useUser } from "../accounts/user";
import { Shell } from "../shell/Shell";
import { Awaiting } from "../ui/Awaiting";
import { Empty } from "../ui/Empty";
import { projectsQuery } from "./queries";

export function FirstProject() {
  const projects = useQuery(projectsQuery);
  const isAdmin = useUser().role === "admin";
  const first = projects.data?.[0];
  if (first) return <Navigate to={`/projects/${first.slug}`} replace />;

  return (
    <Shell>
      {!projects.data ? (
        <Awaiting query={projects} what="The projects" />
      ) : isAdmin ? (
        <Empty title="There is no project yet">
          Run <code>trigpoint project add ceph --protocol ceph19</code> on the server, then reload this page.
        </Empty>
      ) : (
        <Empty title="You belong to no project">Ask an admin for an account in one.</Empty>
      )}
    </Shell>
  );
}

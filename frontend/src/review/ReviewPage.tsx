import { useQuery } from "@tanstack/react-query";
import { useParams } from "react-router";
import type { Case } from "../api/types";
import { projectQuery } from "../projects/queries";
import { NotFound } from "../shell/DeadEnds";
import { Shell } from "../shell/Shell";
import { Awaiting } from "../ui/Awaiting";
import { caseServer } from "./caseServer";
import { Workstation } from "./Workstation";

export function ReviewPage() {
  const id = Number(useParams().id);
  return Number.isInteger(id) ? <LoadCase id={id} /> : <NotFound />;
}

function LoadCase({ id }: { id: number }) {
  // Read afresh at each opening. Once it is predicted, the save queue alone keeps it up to date.
  const opened = useQuery({
    queryKey: ["case", id],
    queryFn: caseServer(id).read,
    gcTime: 0,
    staleTime: Infinity,
    refetchInterval: ({ state }) => state.data?.state === "predicting" && 1000,
  });
  return opened.data ? (
    <LoadProject opened={opened.data} />
  ) : (
    <Shell>
      <Awaiting query={opened} what="The case" />
    </Shell>
  );
}

function LoadProject({ opened }: { opened: Case }) {
  const project = useQuery(projectQuery(opened.project));
  return (
    <Shell project={project.data}>
      {project.data ? (
        <Workstation key={`${opened.id} ${opened.state}`} opened={opened} protocol={project.data.protocol} />
      ) : (
        <Awaiting query={project} what="The project" />
      )}
    </Shell>
  );
}

import { useQuery } from "@tanstack/react-query";
import type { Project } from "../api/types";
import { Awaiting } from "../ui/Awaiting";
import { Empty } from "../ui/Empty";
import { latestJobQuery, releasesQuery } from "./queries";
import { ReleaseCard } from "./ReleaseCard";
import { TrainingCard } from "./TrainingCard";
import "./models.css";

export function ModelsPage({ project }: { project: Project }) {
  const training = useQuery(latestJobQuery(project.slug, "train"));
  const comparing = useQuery(latestJobQuery(project.slug, "compare")).data;
  const releases = useQuery(
    releasesQuery(project.slug, [project.active_release, training.data?.finished_at, comparing?.finished_at]),
  );
  const active = releases.data?.find(({ state }) => state === "active");

  return (
    <div className="page">
      <title>{`Models · ${project.slug} · Trigpoint`}</title>
      <h1>Models</h1>
      <TrainingCard project={project} job={training.data} lostContact={training.error} />
      {!releases.data && <Awaiting query={releases} what="The releases" />}
      {releases.data?.length === 0 && (
        <Empty title="There is no release yet">
          Sign some cases or import labels with <code>trigpoint import</code>, then start a training. A model
          from elsewhere is added with <code>trigpoint release add</code>.
        </Empty>
      )}
      {releases.data?.map((release, index) => (
        <ReleaseCard
          key={release.id}
          project={project}
          release={release}
          active={active}
          comparing={comparing}
          isNewest={index === 0}
        />
      ))}
    </div>
  );
}

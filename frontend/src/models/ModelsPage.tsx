import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import type { Project } from "../api/types";
import { EmptyState, ErrorNotice, Loading } from "../ui";
import { latestJobQuery, releasesQuery } from "./queries";
import { ReleaseCard } from "./ReleaseCard";
import { TrainingCard } from "./TrainingCard";
import { UploadCard } from "./UploadCard";
import "./models.css";

export function ModelsPage({ project }: { project: Project }) {
  const { slug } = project;
  const training = useQuery(latestJobQuery(slug, "train", "recalibrate"));
  const comparing = useQuery(latestJobQuery(slug, "compare")).data;
  const vetting = useQuery(latestJobQuery(slug, "vet")).data;
  const endings = [training.data, comparing, vetting].map((job) => job?.finished_at);
  const releases = useQuery(releasesQuery(slug, [project.active_release, ...endings]));
  const active = releases.data?.find(({ state }) => state === "active");

  return (
    <div className="page">
      <title>{`Models · ${slug} · Trigpoint`}</title>
      <h1>Models</h1>
      <ErrorNotice error={training.error} />
      {releases.data ? (
        <TrainingCard project={project} active={active} job={training.data} />
      ) : (
        <Loading query={releases} what="The releases" />
      )}
      {releases.data?.length === 0 && (
        <EmptyState title="There is no release yet">
          Place and sign a first handful of cases in the <Link to={`/projects/${slug}`}>worklist</Link>, or{" "}
          <Link to={`/projects/${slug}/labels`}>import labels</Link>. Then start a training.
        </EmptyState>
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
      <UploadCard slug={slug} job={vetting} />
    </div>
  );
}

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api, WHOLE_LIST, withFile } from "../api/client";
import { useProjectMutation } from "../api/projects";
import type { Job, Project } from "../api/types";
import { useApiQuery } from "../api/useApiQuery";
import { JobProgress, latestJobQuery } from "../jobs/JobProgress";
import { EmptyState, ErrorNotice, FileField, Loading, Page } from "../ui";
import { ReleaseCard } from "./ReleaseCard";
import { TrainingCard } from "./TrainingCard";
import "./models.css";

export function ModelsPage({ project }: { project: Project }) {
  const { slug } = project;
  const training = useQuery(latestJobQuery(slug, "train", "recalibrate"));
  const comparing = useQuery(latestJobQuery(slug, "compare")).data;
  const uploadCheck = useQuery(latestJobQuery(slug, "vet")).data;
  // The releases are read again whenever a job ends, or another release becomes active.
  const finishTimes = [training.data, comparing, uploadCheck].map((job) => job?.finished_at);
  const params = { path: { slug }, query: WHOLE_LIST };
  const query = useApiQuery("/api/v1/projects/{slug}/releases", params, {
    dependsOn: [project.active_release, finishTimes],
    placeholderData: keepPreviousData,
  });
  const releases = query.data?.items;
  const active = releases?.find(({ state }) => state === "active");

  return (
    <Page title="Models" slug={slug}>
      <ErrorNotice error={training.error} />
      {releases ? (
        <TrainingCard project={project} active={active} job={training.data} />
      ) : (
        <Loading query={query} what="The releases" />
      )}
      {releases?.length === 0 && (
        <EmptyState title="There is no release yet">
          Place and sign a first handful of cases in the <Link to={`/projects/${slug}`}>worklist</Link>, or{" "}
          <Link to={`/projects/${slug}/labels`}>import labels</Link>. Then start a training.
        </EmptyState>
      )}
      {releases?.map((release, index) => (
        <ReleaseCard
          key={release.id}
          project={project}
          release={release}
          active={active}
          comparing={comparing}
          isNewest={index === 0}
        />
      ))}
      <UploadCard slug={slug} job={uploadCheck} />
    </Page>
  );
}

function UploadCard({ slug, job }: { slug: string; job: Job | null | undefined }) {
  const upload = useProjectMutation(slug, (file: File) =>
    api.post("/api/v1/projects/{slug}/releases", { params: { path: { slug } }, ...withFile(file) }),
  );

  return (
    <section className="card stack" aria-label="Upload">
      <h2>Add a model from elsewhere</h2>
      <FileField
        label="A downloaded release, or a zip of a model’s folder"
        accept=".zip"
        disabled={upload.isPending}
        onFiles={([file]) => file && upload.mutate(file)}
      />
      {upload.isPending && <progress aria-label="Sending the model" />}
      <ErrorNotice error={upload.error} />
      {job && !upload.error && !upload.isPending && <JobProgress job={job} what="check of the upload" />}
    </section>
  );
}

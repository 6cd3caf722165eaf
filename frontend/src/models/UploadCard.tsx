import { useMutation, useQueryClient } from "@tanstack/react-query";
import { unwrap, api } from "../api/client";
import type { Job } from "../api/types";
import { projectKey } from "../api/projects";
import { ErrorNotice } from "../ui";
import { JobProgress } from "./JobProgress";

export function UploadCard({ slug, job }: { slug: string; job: Job | null | undefined }) {
  const queries = useQueryClient();
  const upload = useMutation({
    mutationFn: (file: File) => {
      const form = new FormData();
      form.set("file", file);
      const request = { params: { path: { slug } }, body: {}, bodySerializer: () => form };
      return unwrap(api.POST("/api/v1/projects/{slug}/releases", request));
    },
    onSuccess: () => queries.invalidateQueries({ queryKey: projectKey(slug) }),
  });

  return (
    <section className="card stack" aria-label="Upload">
      <h2>Add a model from elsewhere</h2>
      <label className="field">
        A downloaded release, or a zip of a model’s folder
        <input
          type="file"
          accept=".zip"
          disabled={upload.isPending}
          onChange={({ target }) => {
            if (target.files?.[0]) upload.mutate(target.files[0]);
            target.value = "";
          }}
        />
      </label>
      {upload.isPending && <progress aria-label="Sending the model" />}
      <ErrorNotice error={upload.error} />
      {job && !upload.error && !upload.isPending && <JobProgress job={job} what="check of the upload" />}
    </section>
  );
}

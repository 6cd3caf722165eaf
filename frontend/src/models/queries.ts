import { queryOptions } from "@tanstack/react-query";
import { answer, api, WHOLE_LIST } from "../api/client";
import type { Job } from "../api/types";
import { projectKey } from "../projects/queries";

export const isUnderWay = (job: Job | null | undefined) =>
  job?.state === "queued" || job?.state === "running";

export const latestJobQuery = (slug: string, kind: Job["kind"]) =>
  queryOptions({
    queryKey: [...projectKey(slug), "latest job", kind],
    queryFn: async () => {
      const params = { path: { slug }, query: { kind, limit: 1 } };
      return (await answer(api.GET("/api/v1/projects/{slug}/jobs", { params }))).items[0] ?? null;
    },
    refetchInterval: ({ state }) => (isUnderWay(state.data) ? 1000 : 10_000),
  });

/** Read again whenever one of `causes` changes. */
export const releasesQuery = (slug: string, causes: unknown[]) =>
  queryOptions({
    queryKey: [...projectKey(slug), "releases", causes],
    queryFn: async () => {
      const params = { path: { slug }, query: WHOLE_LIST };
      return (await answer(api.GET("/api/v1/projects/{slug}/releases", { params }))).items;
    },
    placeholderData: (previous) => previous,
  });

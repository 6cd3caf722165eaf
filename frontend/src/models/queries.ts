import { queryOptions, skipToken } from "@tanstack/react-query";
import { unwrap, api, WHOLE_LIST } from "../api/client";
import type { Job } from "../api/types";
import { projectKey } from "../api/projects";

export const isUnderWay = (job: Job | null | undefined) =>
  job?.state === "queued" || job?.state === "running";

export const latestJobQuery = (slug: string, ...kind: Job["kind"][]) =>
  queryOptions({
    queryKey: [...projectKey(slug), "latest job", kind],
    queryFn: async () => {
      const params = { path: { slug }, query: { kind, limit: 1 } };
      return (await unwrap(api.GET("/api/v1/projects/{slug}/jobs", { params }))).items[0] ?? null;
    },
    refetchInterval: ({ state }) => (isUnderWay(state.data) ? 1000 : 10_000),
  });

/** Read again whenever one of `causes` changes. */
export const releasesQuery = (slug: string, causes: unknown[]) =>
  queryOptions({
    queryKey: [...projectKey(slug), "releases", causes],
    queryFn: async () => {
      const params = { path: { slug }, query: WHOLE_LIST };
      return (await unwrap(api.GET("/api/v1/projects/{slug}/releases", { params }))).items;
    },
    placeholderData: (previous) => previous,
  });

export const trainingQuery = (id: number | null, isRunning: boolean) =>
  queryOptions({
    queryKey: ["training", id],
    queryFn: id
      ? () => unwrap(api.GET("/api/v1/trainings/{training_id}", { params: { path: { training_id: id } } }))
      : skipToken,
    refetchInterval: isRunning && 2000,
  });

export const gateQuery = (slug: string) =>
  queryOptions({
    queryKey: [...projectKey(slug), "gate"],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/gate", { params: { path: { slug } } })),
  });

export const choicesQuery = queryOptions({
  queryKey: ["training choices"],
  queryFn: () => unwrap(api.GET("/api/v1/training-choices")),
  staleTime: Infinity,
});

export const ruleQuery = (slug: string) =>
  queryOptions({
    queryKey: [...projectKey(slug), "training rule"],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/training-rule", { params: { path: { slug } } })),
    refetchInterval: 30_000,
  });

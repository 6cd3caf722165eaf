import { queryOptions, useMutation, useQueryClient } from "@tanstack/react-query";
import { api, WHOLE_LIST } from "./client";
import type { Project } from "./types";

export const projectsQuery = queryOptions({
  queryKey: ["projects"],
  queryFn: async () => (await api.get("/api/v1/projects", { params: { query: WHOLE_LIST } })).items,
  staleTime: 60_000,
});

/** Every key about a project starts with this one, so that one call refreshes them all. */
export const projectKey = (slug: string) => ["project", slug];

export const projectQuery = (slug: string) =>
  queryOptions({
    queryKey: projectKey(slug),
    // openapi-fetch widens the tuples of the protocol's measurements to arrays.
    queryFn: () => api.get("/api/v1/projects/{slug}", { params: { path: { slug } } }) as Promise<Project>,
  });

/** A request that stays pending until the project's data is fresh. It refreshes after an error too, which may mean stale data. */
export function useProjectMutation<Input = void, Result = unknown>(
  slug: string,
  request: (input: Input) => Promise<Result>,
) {
  const queryClient = useQueryClient();
  return useMutation({
    mutationFn: request,
    onSettled: () => queryClient.invalidateQueries({ queryKey: projectKey(slug) }),
  });
}

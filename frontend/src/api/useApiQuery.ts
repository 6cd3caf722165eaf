import { useQuery, type UseQueryOptions } from "@tanstack/react-query";
import { api, type ResponseBody, type Route } from "./client";
import { projectKey } from "./projects";
import type { paths } from "./schema";

export type QueryParams<R extends Route<"get">> = paths[R]["get"]["parameters"];

export interface QueryOptions<R extends Route<"get">> extends Omit<
  UseQueryOptions<ResponseBody<"get", R>>,
  "queryKey" | "queryFn"
> {
  /** The data is refreshed with this project's. The default is the route's `slug`. */
  project?: string;
  /** The data is read again whenever one of these values changes. */
  dependsOn?: unknown[];
}

/** Reads a route, and caches the response under the route and its parameters. */
export function useApiQuery<R extends Route<"get">>(
  route: R,
  params: QueryParams<R>,
  { project, dependsOn, ...options }: QueryOptions<R> = {},
) {
  const slug = project ?? (params as { path?: { slug?: string } }).path?.slug;
  return useQuery({
    queryKey: [...(slug ? projectKey(slug) : []), route, params, dependsOn],
    queryFn: () => api.get(route, ...([{ params }] as never)),
    ...options,
  });
}

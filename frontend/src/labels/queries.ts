import { keepPreviousData, queryOptions, skipToken } from "@tanstack/react-query";
import { unwrap, api } from "../api/client";
import type { Import } from "../api/types";
import { projectKey } from "../api/projects";

export const isUnderWay = (each?: Import) => each?.state === "importing" || each?.state === "undoing";

export const importQuery = (slug: string, id?: number | null) =>
  queryOptions({
    queryKey: [...projectKey(slug), "import", id],
    queryFn: id
      ? () => unwrap(api.GET("/api/v1/imports/{import_id}", { params: { path: { import_id: id } } }))
      : skipToken,
    refetchInterval: ({ state }) => isUnderWay(state.data) && 1000,
  });

export const importsQuery = (slug: string, query: { limit: number; cursor?: string }) =>
  queryOptions({
    queryKey: [...projectKey(slug), "imports", query],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/imports", { params: { path: { slug }, query } })),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.items.some(isUnderWay) ? 1000 : 10_000),
  });

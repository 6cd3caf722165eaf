import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import type { Route } from "../api/client";
import { type QueryOptions, type QueryParams, useApiQuery } from "../api/useApiQuery";
import { Button } from "./Button";

const PAGE_SIZE = 50;

/** Keeps the cursors of the pages visited, since a cursor only leads forwards. New `filters` start at page 1. */
export function usePaging(filters: object) {
  const key = JSON.stringify(filters);
  const [visited, setVisited] = useState({ key, cursors: [] as string[] });
  const cursors = visited.key === key ? visited.cursors : [];
  return {
    cursors,
    query: { limit: PAGE_SIZE, cursor: cursors.at(-1) },
    goTo: (cursors: string[]) => setVisited({ key, cursors }),
  };
}

/** Reads a list page by page. A page stays on the screen until the next one has come. */
export function usePagedQuery<R extends Route<"get">>(
  route: R,
  params: QueryParams<R>,
  options?: QueryOptions<R>,
) {
  const paging = usePaging(params);
  const query = { ...params.query, ...paging.query };
  const page = useApiQuery(route, { ...params, query }, { placeholderData: keepPreviousData, ...options });
  return { paging, page };
}

interface Props {
  paging: ReturnType<typeof usePaging>;
  page: { data?: { next: string | null }; isPlaceholderData: boolean };
}

export function Pager({ paging: { cursors, goTo }, page }: Props) {
  const next = page.data?.next;
  if (!next && cursors.length === 0) return null;
  return (
    <div className="row paging">
      <span className="muted">Page {cursors.length + 1}</span>
      <Button repeats isDisabled={cursors.length === 0} onPress={() => goTo(cursors.slice(0, -1))}>
        Previous
      </Button>
      <Button
        repeats
        isDisabled={!next || page.isPlaceholderData}
        onPress={() => next && goTo([...cursors, next])}
      >
        Next
      </Button>
    </div>
  );
}

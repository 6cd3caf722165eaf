import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { answer, api } from "../api/client";
import type { CaseState, Project } from "../api/types";
import { projectKey } from "../projects/queries";
import { Awaiting } from "../ui/Awaiting";
import { Empty } from "../ui/Empty";
import { Notice } from "../ui/Notice";
import { CaseTable } from "./CaseTable";
import { TABS } from "./tabs";

const PAGE_SIZE = 50;

export function CaseList({ project, state }: { project: Project; state: CaseState }) {
  const { slug } = project;
  const count = project.cases[state] ?? 0;
  // Cursors only lead forwards, so the way back is the cursors that led here.
  const [trail, setTrail] = useState<string[]>([]);
  const query = { state, limit: PAGE_SIZE, cursor: trail.at(-1) };
  const page = useQuery({
    // The count is in the key so that the list never lags behind its tab.
    queryKey: [...projectKey(slug), "cases", query, count],
    queryFn: () => answer(api.GET("/api/v1/projects/{slug}/cases", { params: { path: { slug }, query } })),
    placeholderData: keepPreviousData,
    refetchInterval: 5000,
    gcTime: 0,
  });
  if (!page.data) return <Awaiting query={page} what="The worklist" />;

  const { items, next } = page.data;
  return (
    <>
      {page.error && (
        <Notice tone="warning">This list may be out of date: {page.error.message}. Trying again…</Notice>
      )}
      {items.length > 0 ? (
        <CaseTable cases={items} state={state} landmarks={project.protocol.landmarks.length} />
      ) : (
        <Empty title={`No ${trail.length > 0 ? "more " : ""}${state} cases`}>{TABS[state].whenEmpty}</Empty>
      )}
      {(next !== null || trail.length > 0) && (
        <div className="row paging">
          <span className="muted">
            Page {trail.length + 1} of {Math.max(trail.length + 1, Math.ceil(count / PAGE_SIZE))}
          </span>
          <button disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
            Previous
          </button>
          <button
            disabled={!next || page.isPlaceholderData}
            onClick={() => next && setTrail([...trail, next])}
          >
            Next
          </button>
        </div>
      )}
    </>
  );
}

import { queryOptions } from "@tanstack/react-query";
import { answer, api } from "../api/client";
import type { Case } from "../api/types";
import type { CaseServer } from "./saving/SaveQueue";

// A network that drops packets gives no error, and the page would say "Saving" for minutes.
const PATIENCE_MS = 10_000;

export const ofCase = (id: number) => ({ params: { path: { case_id: id } } });

export function caseServer(id: number): CaseServer {
  const options = () => ({ ...ofCase(id), signal: AbortSignal.timeout(PATIENCE_MS) });
  return {
    read: () => answer(api.GET("/api/v1/cases/{case_id}", options())),
    write: (body) => answer(api.PUT("/api/v1/cases/{case_id}/review", { ...options(), body })),
  };
}

let handedOut: Case | null = null;

/** Read afresh at each opening. Once it is predicted, the save queue alone keeps it up to date. */
export const caseQuery = (id: number) =>
  queryOptions({
    queryKey: ["case", id],
    queryFn: caseServer(id).read,
    initialData: () => (handedOut?.id === id ? handedOut : undefined),
    gcTime: 0,
    staleTime: Infinity,
    refetchInterval: ({ state }) => state.data?.state === "predicting" && 1000,
  });

/** Once its page is mounted. Until then its query may be collected, and made again. */
export function forgetHandedOut() {
  handedOut = null;
}

/** Leases the next case, and gives the address of its page. Null where none is left. */
export async function takeNextCase(slug: string, after?: number): Promise<string | null> {
  const params = { path: { slug }, query: { after } };
  handedOut = (await answer(api.POST("/api/v1/projects/{slug}/next-case", { params }))).case;
  return handedOut && `/cases/${handedOut.id}`;
}

export const historyQuery = (id: number) =>
  queryOptions({
    queryKey: ["history", id],
    queryFn: async () => (await answer(api.GET("/api/v1/cases/{case_id}/history", ofCase(id)))).entries,
    gcTime: 0,
  });

import { queryOptions } from "@tanstack/react-query";
import type { LoaderFunctionArgs } from "react-router";
import { unwrap, api } from "../api/client";
import { queryClient } from "../api/queryClient";
import type { Case } from "../api/types";
import { handingOrder } from "./handingOrder";
import type { CaseServer } from "./saving/SaveQueue";
import { levelsQuery } from "./viewer/levelsQuery";

// A network that drops packets gives no error, and the page would say "Saving" for minutes.
const PATIENCE_MS = 10_000;

export const ofCase = (id: number) => ({ params: { path: { case_id: id } } });

export function caseServer(id: number): CaseServer {
  const options = () => ({ ...ofCase(id), signal: AbortSignal.timeout(PATIENCE_MS) });
  return {
    read: () => unwrap(api.GET("/api/v1/cases/{case_id}", options())),
    write: (body) => unwrap(api.PUT("/api/v1/cases/{case_id}/review", { ...options(), body })),
  };
}

/** Once the case is predicted, the save queue alone keeps it up to date. */
export const caseQuery = (id: number) =>
  queryOptions({
    queryKey: ["case", id],
    queryFn: caseServer(id).read,
    gcTime: 0,
    staleTime: Infinity,
    refetchInterval: ({ state }) => state.data?.state === "predicting" && 1000,
  });

/** Cheap enough to poll. Asking for it is no view of the case, and reveals no point. */
export const revisionQuery = (id: number) =>
  queryOptions({
    queryKey: ["revision", id],
    queryFn: async () => (await unwrap(api.GET("/api/v1/cases/{case_id}/revision", ofCase(id)))).revision,
    gcTime: 0,
    refetchOnMount: false,
  });

let handedOut: Case | null = null;

/** Starts on the pixels before any of the page is built. On a failure the page asks again, and explains. */
export async function loadCase({ params }: LoaderFunctionArgs): Promise<Case | undefined> {
  const [id, inHand] = [Number(params.id), handedOut];
  handedOut = null;
  const record =
    inHand?.id === id
      ? inHand
      : await caseServer(id)
          .read()
          .catch(() => undefined);
  if (!record) return undefined;
  // Between a case and its report, the page that is being left still holds an older copy.
  queryClient.setQueryData(caseQuery(id).queryKey, (older) => older && record);
  void queryClient.query(levelsQuery(record)).catch(() => null);
  return record;
}

/** Leases the next case, and gives the address of its page. Null where none is left. */
export async function takeNextCase(slug: string, after?: number): Promise<string | null> {
  const params = { path: { slug }, query: { after, order: handingOrder(slug) } };
  handedOut = (await unwrap(api.POST("/api/v1/projects/{slug}/next-case", { params }))).case;
  return handedOut && `/cases/${handedOut.id}`;
}

export const historyQuery = (id: number) =>
  queryOptions({
    queryKey: ["history", id],
    queryFn: async () => (await unwrap(api.GET("/api/v1/cases/{case_id}/history", ofCase(id)))).entries,
    gcTime: 0,
  });

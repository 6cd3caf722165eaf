import { answer, api } from "../api/client";
import type { Case } from "../api/types";
import type { CaseServer } from "./saving/SaveQueue";

export function caseServer(id: number): CaseServer {
  const params = { path: { case_id: id } };
  return {
    read: () => answer(api.GET("/api/v1/cases/{case_id}", { params })),
    write: (body) => answer(api.PUT("/api/v1/cases/{case_id}/review", { params, body })),
  };
}

/** The riskiest open case, or the worklist where there is none or it cannot be asked. */
export async function pageAfter({ project: slug }: Case): Promise<string> {
  const params = { path: { slug }, query: { state: "open", limit: 1 } } as const;
  const page = await answer(api.GET("/api/v1/projects/{slug}/cases", { params })).catch(() => null);
  const next = page?.items[0];
  return next ? `/cases/${next.id}` : `/projects/${slug}`;
}

import { useQueryClient } from "@tanstack/react-query";
import { hasStatus } from "../../api/client";
import type { Case } from "../../api/types";
import { caseQuery, historyQuery } from "../caseServer";

/** The page starts afresh from the case as the server now has it. */
export function useRestart() {
  const queries = useQueryClient();
  return (record: Case) => {
    queries.setQueryData(caseQuery(record.id).queryKey, record);
    void queries.invalidateQueries(historyQuery(record.id));
  };
}

export function adviseReload(error: Error): never {
  throw hasStatus(error, 409) ? new Error(`${error.message}; reload the page to see how it stands`) : error;
}

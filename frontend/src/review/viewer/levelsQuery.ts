import { queryOptions } from "@tanstack/react-query";
import { unwrap, api } from "../../api/client";
import type { Case } from "../../api/types";
import { Levels } from "./Levels";

/** A phase is asked for by its image, since its position changes while a cine is still arriving. */
function frameQuery({ phases }: Case, shown: number) {
  return phases.length > 0 ? { phase: phases[shown - 1] } : { frame: shown };
}

/**
 * Patients' pixels are kept in memory alone, and not for long: a radiograph takes about 10 MB.
 * The audit trail counts no view for a `prefetch`. It counts one when the case is handed out or opened.
 */
export const levelsQuery = (record: Case, { shown = record.position, prefetch = false } = {}) => {
  const { id, width, height, image_version } = record;
  const query = frameQuery(record, shown);
  return queryOptions({
    queryKey: ["levels", id, image_version, query],
    queryFn: async () => {
      const params = { path: { case_id: id }, query: { ...query, prefetch } };
      const request = api.GET("/api/v1/cases/{case_id}/pixels", { params, parseAs: "arrayBuffer" });
      const values = new Uint16Array(await unwrap(request));
      const { headers } = (await request).response;
      const end = (name: string) => Number(headers.get(`Window-${name}`));
      const levels = new Levels(values, width, height, end("Black"), end("White"));
      // Now, so that a case that is fetched ahead opens with nothing left to do.
      levels.halved(1);
      return levels;
    },
    staleTime: Infinity,
    gcTime: 20_000,
    structuralSharing: false,
  });
};

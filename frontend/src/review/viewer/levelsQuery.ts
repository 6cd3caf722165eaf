import { queryOptions } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import type { Case } from "../../api/types";
import { Levels } from "./Levels";

/** A phase is asked for by its image, since its position changes while a cine is still arriving. */
function frameQuery({ phases }: Case, shown: number) {
  return phases.length > 0 ? { phase: phases[shown - 1] } : { frame: shown };
}

/** Patients' pixels are kept in memory alone, and not for long: a radiograph takes about 10 MB. */
export const levelsQuery = (record: Case, shown = record.position) => {
  const { id, width, height, sop_instance_uid } = record;
  const query = frameQuery(record, shown);
  return queryOptions({
    queryKey: ["levels", id, sop_instance_uid, query],
    queryFn: async () => {
      const params = { path: { case_id: id }, query };
      const request = api.GET("/api/v1/cases/{case_id}/pixels", { params, parseAs: "arrayBuffer" });
      const values = new Uint16Array(await answer(request));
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

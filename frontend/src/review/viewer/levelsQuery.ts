import { queryOptions } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import type { Case } from "../../api/types";
import { Levels } from "./Levels";

/** Patients' pixels are kept in memory alone, and not for long: a radiograph takes about 10 MB. */
export const levelsQuery = ({ id, width, height }: Case, frame: number) =>
  queryOptions({
    queryKey: ["levels", id, frame],
    queryFn: async () => {
      const params = { path: { case_id: id }, query: { frame } };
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

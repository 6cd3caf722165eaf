import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Case, Project, Protocol } from "../api/types";
import { projectQuery } from "../api/projects";

/** The version of the protocol that the case names. `isKnown` is false while another stands in for it. */
export function useProtocol(record: Case, project: Project): { protocol: Protocol; isKnown: boolean } {
  const queries = useQueryClient();
  const [held, hold] = useState(project);
  const fits = (each: Project) => each.protocol_version === record.protocol_version;
  if (!fits(held) && fits(project)) hold(project);

  const isProjectBehind = project.protocol_version < record.protocol_version;
  useEffect(() => {
    if (isProjectBehind) void queries.invalidateQueries(projectQuery(project.slug));
  }, [isProjectBehind, queries, project.slug]);

  return {
    protocol: (record.protocol as Protocol | null) ?? held.protocol,
    isKnown: record.protocol !== null || fits(held),
  };
}

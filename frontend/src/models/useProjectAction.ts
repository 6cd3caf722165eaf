import { useMutation, useQueryClient } from "@tanstack/react-query";
import { projectKey } from "../api/projects";

/** A request that stays pending until the page shows its effect. A refusal, too, may mean that the page is behind. */
export function useProjectAction(slug: string, request: () => Promise<unknown>) {
  const queries = useQueryClient();
  return useMutation({
    mutationFn: request,
    onSettled: () => queries.invalidateQueries({ queryKey: projectKey(slug) }),
  });
}

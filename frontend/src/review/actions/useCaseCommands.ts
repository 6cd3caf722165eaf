import { useMutation } from "@tanstack/react-query";
import { mayReview, useUser } from "../../accounts/user";
import { unwrap, api } from "../../api/client";
import { ofCase } from "../caseServer";
import type { Command } from "../commands/commands";
import type { Review } from "../useReview";
import type { Viewport } from "../viewer/useViewport";
import type { DialogName } from "./CaseDialogs";

export type CaseCommands = Omit<ReturnType<typeof useCaseCommands>, "skipping">;

/** What can be done with the case as a whole. Each waits until the points are saved. */
export function useCaseCommands(
  { work: { saved, progress }, isReadOnly, hasLooked, canDecide }: Review,
  viewport: Viewport,
  open: (dialog: DialogName | "keys") => void,
  goOn: () => Promise<void>,
) {
  const skipping = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/cases/{case_id}/skip", ofCase(saved.id))),
    onSuccess: goOn,
  });
  const isAtRest = mayReview(useUser()) && hasLooked && progress.is === "saved" && !skipping.isPending;
  const dialog = (name: DialogName, applies: boolean) => (isAtRest && applies ? () => open(name) : undefined);
  const isCalibrating = viewport.tool === "ruler";

  const commands = {
    skip: { keys: "S", label: "Skip", run: isAtRest && !isReadOnly ? () => skipping.mutate() : undefined },
    refer: { label: "Refer…", run: dialog("refer", !isReadOnly && saved.state !== "labelled") },
    secondOpinion: { label: "Second opinion…", run: dialog("second opinion", !isReadOnly && !saved.awaits) },
    reject: { label: "Reject…", run: dialog("reject", !isReadOnly) },
    amend: { label: "Amend…", run: dialog("amend", saved.state === "signed") },
    cancelAmendment: {
      label: "Cancel the amendment…",
      run: dialog("cancel amendment", !isReadOnly && saved.can_cancel_amendment),
    },
    reopen: { label: "Reopen…", run: dialog("reopen", saved.state === "rejected") },
    history: { keys: "C", label: "Comments", run: () => open("history") },
    calibrate: {
      label: "Calibrate",
      run: canDecide ? () => viewport.pickUp(isCalibrating ? "points" : "ruler") : undefined,
      isOn: isCalibrating,
    },
    help: { keys: "?", label: "Keys", run: () => open("keys") },
  } satisfies Record<string, Command>;
  return { ...commands, skipping };
}

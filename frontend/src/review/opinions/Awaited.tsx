import { useMutation } from "@tanstack/react-query";
import { mayReview, useUser } from "../../accounts/user";
import { unwrap, api } from "../../api/client";
import type { Case } from "../../api/types";
import { ErrorNotice, Notice, toSentence } from "../../ui";
import { useRestart } from "../actions/restarting";
import { ofCase } from "../caseServer";

const TASKS: Record<NonNullable<Case["awaits"]>, string> = {
  blind_read:
    "Blind read. This case was drawn at random to check the model, whose points stay hidden until it is signed.",
  second_opinion: "Blind second opinion. A colleague’s points and the model’s stay hidden until you sign.",
  adjudication:
    "Adjudication. Two readers disagree on the flagged landmarks. On each, press A or B, or place your own point. Then sign.",
};

/** What the case needs in place of an ordinary review, and whether this person can give it. */
export function Awaited({ record: { id, awaits, hindrance } }: { record: Case }) {
  const isReviewer = mayReview(useUser());
  const withdrawal = useMutation({
    mutationFn: () => unwrap(api.DELETE("/api/v1/cases/{case_id}/second-opinion", ofCase(id))),
    onSuccess: useRestart(),
  });
  if (!awaits) return null;
  if (!isReviewer) return <Notice>This case waits for its {awaits.replace("_", " ")}.</Notice>;
  if (!hindrance) return <Notice>{TASKS[awaits]}</Notice>;
  return (
    <Notice tone="warning">
      <p>{toSentence(hindrance)} Read-only.</p>
      {awaits === "second_opinion" && (
        <div className="row">
          <button onClick={() => withdrawal.mutate()}>Withdraw the request</button>
        </div>
      )}
      <ErrorNotice error={withdrawal.error} />
    </Notice>
  );
}

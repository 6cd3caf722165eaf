import { useMutation } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import type { Case, Decision } from "../../api/types";
import { isEditable } from "../../cases/identity";
import { Notice } from "../../ui/Notice";
import { sentence } from "../../ui/wording";
import { ofCase } from "../caseServer";
import { STATUSES } from "../landmarks/explanations";
import { titleOf } from "../landmarks/marks";
import type { Review } from "../useReview";

/** Whichever version gives way stays in the case's history. */
export function Conflict({ review: { protocol, queue, work }, theirs }: { review: Review; theirs: Case }) {
  const mine = work.unsaved;
  const giveWay = useMutation({
    mutationFn: async () => {
      const request = { ...ofCase(theirs.id), body: { landmarks: mine } };
      if (mine.length > 0) await answer(api.POST("/api/v1/cases/{case_id}/set-aside", request));
    },
    onSuccess: () => queue.takeTheirs(theirs),
  });
  const canSave = mine.length > 0 && isEditable(theirs);
  return (
    <Notice tone="error">
      <div className="stack conflict">
        <p>
          <strong>This case has changed since you opened it.</strong> {cause(theirs)}
        </p>
        {mine.length > 0 && (
          <table>
            <thead>
              <tr>
                <th>Landmark</th>
                <th>Yours</th>
                <th>Saved</th>
              </tr>
            </thead>
            <tbody>
              {mine.map((decision) => (
                <tr key={decision.name}>
                  <th scope="row">{titleOf(protocol, decision.name)}</th>
                  <Version of={decision} />
                  <Version of={theirs.landmarks.find(({ name }) => name === decision.name)} />
                </tr>
              ))}
            </tbody>
          </table>
        )}
        {mine.length > 0 && <p className="hint">The version that you do not use stays in the history.</p>}
        {giveWay.error && <p>{sentence(giveWay.error.message)}</p>}
        {canSave && <button onClick={() => queue.keepMine(theirs)}>Use mine</button>}
        <button disabled={giveWay.isPending} onClick={() => giveWay.mutate()}>
          Use the saved version
        </button>
      </div>
    </Notice>
  );
}

function cause(theirs: Case): string {
  if (theirs.signature) return `${theirs.signature.by} has signed it, so it takes no more changes.`;
  if (theirs.state === "labelled") return "Its labels have been imported, so it takes no more changes.";
  if (theirs.state === "rejected") return "Its image has been rejected, so it takes no more changes.";
  return theirs.touched ? "It was saved from another page." : "It has been predicted or calibrated again.";
}

function Version({ of: landmark }: { of: Decision | undefined }) {
  if (!landmark) return <td>Not placed</td>;
  const { status, x, y } = landmark;
  return (
    <td>
      {STATUSES[status]}
      {x != null && y != null && (
        <div className="muted">
          {x.toFixed(1)}, {y.toFixed(1)}
        </div>
      )}
    </td>
  );
}

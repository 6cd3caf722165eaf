import { useMutation, useQueryClient } from "@tanstack/react-query";
import { unwrap, api } from "../../api/client";
import type { Case, Decision } from "../../api/types";
import { isEditable } from "../../cases/identity";
import { Notice, toSentence } from "../../ui";
import { useRestart } from "../actions/restarting";
import { historyQuery, ofCase } from "../caseServer";
import { STATUSES } from "../landmarks/explanations";
import { titleOf } from "../landmarks/marks";
import type { Review } from "../useReview";
import { decisionOf } from "./decisions";
import { differences } from "./differences";
import type { Work } from "./SaveQueue";

/** Whichever version gives way stays in the case's history. */
export function Conflict({ review: { protocol, queue, work }, theirs }: { review: Review; theirs: Case }) {
  const queries = useQueryClient();
  const restart = useRestart();
  const isReadOver = work.isBlindRead && !theirs.blind;
  const mine = isReadOver ? wholeRead(work) : work.unsaved;
  const giveWay = useMutation({
    mutationFn: async () => {
      const request = { ...ofCase(theirs.id), body: { landmarks: mine } };
      if (mine.length > 0) await unwrap(api.POST("/api/v1/cases/{case_id}/set-aside", request));
    },
    onSuccess: () => {
      queue.takeTheirs(theirs);
      restart(theirs);
    },
  });
  const giveWayButton = (label: string) => (
    <>
      {giveWay.error && <p>{toSentence(giveWay.error.message)}</p>}
      <button disabled={giveWay.isPending} onClick={() => giveWay.mutate()}>
        {mine.length > 0 ? label : "Show the case as it is now"}
      </button>
    </>
  );
  function keepMine() {
    queue.keepMine(theirs);
    void queries.invalidateQueries(historyQuery(theirs.id));
  }

  if (isReadOver)
    return (
      <Notice tone="error">
        <div className="stack conflict">
          <p>
            <strong>This case no longer waits for your blind read.</strong>{" "}
            {theirs.signature
              ? `${theirs.signature.by} has signed it.`
              : "The request was withdrawn, or a read has been given."}{" "}
            Your points are kept apart, and change nothing in the case.
          </p>
          {giveWayButton("Keep my read in the history")}
        </div>
      </Notice>
    );
  const canSave = isEditable(theirs) && !theirs.hindrance && theirs.blind === work.isBlindRead;
  return (
    <Notice tone="error">
      <div className="stack conflict">
        <p>
          <strong>This case has changed since you opened it.</strong>{" "}
          {differences(work.saved, theirs).join(" ")}
          {theirs.blind && !work.isBlindRead && " It now waits for a blind read."}
          {work.mustSignAgain && canSave && " It is not signed. Look it over, and sign again."}
        </p>
        {mine.length > 0 && (
          <table tabIndex={0}>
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
        {canSave && mine.length > 0 && <button onClick={keepMine}>Use mine</button>}
        {giveWayButton("Use the saved version")}
      </div>
    </Notice>
  );
}

/** On a page that was opened after the read had ended, the saved points are the case's and not the reader's. */
function wholeRead({ saved, unsaved }: Work): Decision[] {
  const earlier = saved.blind ? saved.landmarks.map(decisionOf) : [];
  return [...earlier.filter(({ name }) => !unsaved.some((each) => each.name === name)), ...unsaved];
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

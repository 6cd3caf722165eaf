import { useQuery } from "@tanstack/react-query";
import { mayReview, useUser } from "../accounts/user";
import { ErrorNotice, formatDateTime, Notice, toSentence } from "../ui";
import { AmendmentNotice } from "./actions/Amendment";
import { deedOf } from "./actions/History";
import { historyQuery } from "./caseServer";
import type { Command } from "./commands/commands";
import { Awaited } from "./opinions/Awaited";
import { ScaleNotices } from "./ScaleNotices";
import type { Lease } from "./useLease";
import type { Review } from "./useReview";

interface Props {
  review: Review;
  cancelAmendment: Command;
  lease: Lease;
  goOn: () => Promise<void>;
}

/** What a person should know before they look at the points. */
export function Situation({ review: { work, marks }, cancelAmendment, lease, goOn }: Props) {
  const record = work.saved;
  const user = useUser();
  const { state, signature, error, release, amendment, saved_by, referred_to } = record;
  const history = useQuery(historyQuery(record.id)).data;
  const last = history?.at(-1);
  const word = history?.findLast(
    ({ kind, text }) =>
      text && (state === "rejected" ? kind === "rejection" : kind === "comment" || kind === "referral"),
  );
  const correction = history?.findLast(({ kind }) => kind === "correction");
  const isOpen = state === "open" || state === "failed";
  return (
    <div className="stack situation">
      {signature && (
        <Notice>
          Signed by {signature.by}, {formatDateTime(signature.at)}. Read-only.{" "}
          {record.protocol &&
            `Its values and norms are those of version ${record.protocol_version} of the protocol. The project has a later one.`}
        </Notice>
      )}
      {state === "labelled" && <Notice>These points are imported labels, and nobody has signed them.</Notice>}
      {state === "rejected" && <Notice tone="warning">This image is rejected. Read-only.</Notice>}
      {state === "predicting" && <Notice>The model is placing the landmarks. They will appear here.</Notice>}
      {state === "failed" && (
        <Notice tone="warning">The prediction failed. {error && toSentence(error)}</Notice>
      )}
      {isOpen && !mayReview(user) && <Notice>You are a viewer. Read-only.</Notice>}
      {isOpen && <Awaited record={record} />}
      {last?.kind === "second_opinion" && last.changes.length === 0 && (
        <Notice>The second opinion, by {last.by}, agrees within the tolerance on every landmark.</Notice>
      )}
      {lease.heldBy !== null && (
        <Notice tone="warning">
          <p>{lease.heldBy} has this case open.</p>
          <div className="row">
            <button onClick={() => void goOn()}>Open the next case</button>
            <button onClick={() => lease.takeOver.mutate()}>Take over</button>
          </div>
        </Notice>
      )}
      <ErrorNotice error={lease.takeOver.error} />
      <AmendmentNotice record={record} cancel={cancelAmendment} />
      {isOpen && correction && !record.last_signature && (
        <Notice tone="warning">
          {formatDateTime(correction.at)}: {correction.text}
        </Notice>
      )}
      {isOpen && saved_by && saved_by !== user.name && !amendment && !record.awaits && (
        <Notice>{saved_by} last saved these points.</Notice>
      )}
      {referred_to && referred_to !== user.name && <Notice>Referred to {referred_to}.</Notice>}
      {word && (
        <Notice>
          <p className="latest-word">
            <span className="muted">{deedOf(word)}:</span> {word.text}
          </p>
        </Notice>
      )}
      {isOpen &&
        mayReview(user) &&
        release === null &&
        marks.some(({ status }) => status === "unchecked") &&
        !record.hindrance &&
        record.awaits !== "adjudication" && (
          <Notice>
            {!record.blind && "There is no prediction. "}Place each landmark by clicking on the image.
          </Notice>
        )}
      <ScaleNotices record={record} canCalibrate={isOpen && mayReview(user)} />
    </div>
  );
}

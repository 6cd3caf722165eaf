import { useMutation, useQuery } from "@tanstack/react-query";
import { mayReview, useUser } from "../../accounts/user";
import { unwrap, api } from "../../api/client";
import type { Case, Entry, Protocol } from "../../api/types";
import { Dialog, Form, formatDateTime, Loading, TextArea } from "../../ui";
import { historyQuery, ofCase } from "../caseServer";
import { titleOf } from "../landmarks/marks";
import { useKeptText } from "./useKeptText";

const DEEDS: Record<Entry["kind"], string> = {
  prediction: "predicted the landmarks",
  save: "saved",
  signature: "signed",
  amendment: "began an amendment",
  amendment_cancelled: "cancelled the amendment",
  correction: "corrected the image",
  import: "imported labels",
  comment: "commented",
  skip: "skipped the case",
  referral: "referred the case to",
  rejection: "rejected the image",
  reopening: "reopened the case",
  calibration: "calibrated on a ruler",
  set_aside: "set this version aside in a conflict",
  import_undone: "undid an import of labels",
  blind_read: "signed a blind read",
  second_opinion_asked: "asked for a second opinion",
  second_opinion_withdrawn: "withdrew the request for a second opinion",
  second_opinion: "gave a blind second opinion",
};

export const deedOf = ({ by, kind, colleague }: Entry) =>
  [by, DEEDS[kind], colleague && kind !== "referral" ? `from ${colleague}` : colleague]
    .filter(Boolean)
    .join(" ");

interface Props {
  record: Case;
  protocol: Protocol;
}

export function HistoryDialog({ record, protocol, onClose }: Props & { onClose: () => void }) {
  const history = useQuery(historyQuery(record.id));
  const [text, setText] = useKeptText(record.id, "comment");
  const comment = useMutation({
    mutationFn: () =>
      unwrap(api.POST("/api/v1/cases/{case_id}/comments", { ...ofCase(record.id), body: { text } })),
    onSuccess: () => {
      setText("");
      return history.refetch();
    },
  });
  return (
    <Dialog title="Comments and history" dismiss="Close" onClose={onClose}>
      {mayReview(useUser()) && (
        <Form onSubmit={() => comment.mutateAsync()}>
          <TextArea label="Comment" name="text" value={text} onChange={setText} isRequired />
          <button>Add the comment</button>
        </Form>
      )}
      {!history.data && <Loading query={history} what="The history" />}
      {record.blind && (
        <p className="muted">Until the blind read is signed, only your own notes are shown.</p>
      )}
      {history.data?.length === 0 && !record.blind && (
        <p className="muted">Nothing has happened to this case yet.</p>
      )}
      <ul className="history" aria-label="History" tabIndex={0}>
        {history.data?.toReversed().map((entry, index) => (
          <li key={index}>
            <p className="row spread">
              <b>{deedOf(entry)}</b> <span className="hint">{formatDateTime(entry.at)}</span>
            </p>
            {entry.text && <p className="said">{entry.text}</p>}
            {entry.changes.map((change) => (
              <p key={change.name} className="muted">
                {titleOf(protocol, change.name)}: {describe(change, record)}
              </p>
            ))}
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

function describe({ after: { status, x, y }, distance }: Entry["changes"][number], record: Case): string {
  if (status === "not_visible") return "not visible";
  if (status === "unchecked") return "back to unchecked";
  if (status === "confirmed") return "confirmed";
  const place = `(${x?.toFixed(1) ?? "?"}, ${y?.toFixed(1) ?? "?"})`;
  if (distance === null) return `placed at ${place}`;
  return `moved ${distance.toFixed(1)} ${record.spacing_mm ? "mm" : "px"} to ${place}`;
}

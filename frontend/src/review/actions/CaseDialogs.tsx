import { useQuery } from "@tanstack/react-query";
import { useUser } from "../../accounts/user";
import { unwrap, api, WHOLE_LIST } from "../../api/client";
import type { Case } from "../../api/types";
import { projectKey } from "../../api/projects";
import { ErrorNotice, FormDialog, TextArea } from "../../ui";
import { ofCase } from "../caseServer";
import { SecondOpinionDialog } from "../opinions/SecondOpinionDialog";
import type { Review } from "../useReview";
import type { Viewport } from "../viewer/useViewport";
import { CancelAmendmentDialog } from "./Amendment";
import { HistoryDialog } from "./History";
import { adviseReload, useRestart } from "./restarting";
import { RulerDialog } from "./RulerDialog";
import { useKeptText } from "./useKeptText";

const REASONED = {
  reject: {
    title: "Reject this image",
    submit: "Reject and open next",
    route: "rejection",
    effect:
      "For an image that cannot be traced, such as the wrong view or a blurred one. It teaches the model nothing.",
  },
  reopen: {
    title: "Reopen this case",
    submit: "Reopen",
    route: "reopening",
    effect: "It returns to the worklist, with its points as they were.",
  },
  amend: {
    title: "Amend this case",
    submit: "Start the amendment",
    route: "amendment",
    effect:
      "The signature stands until the case is signed again. Until then, the amendment can be cancelled.",
  },
} as const;

export type DialogName = keyof typeof REASONED | "cancel amendment" | "refer" | "second opinion" | "history";

interface Props {
  record: Case;
  onClose: () => void;
  goOn: () => Promise<void>;
}

export function CaseDialogs({
  open,
  review,
  viewport,
  ...rest
}: Omit<Props, "record"> & { open: DialogName | undefined; review: Review; viewport: Viewport }) {
  const record = review.work.saved;
  const [start, end] = viewport.ruler;
  if (start && end)
    return <RulerDialog record={record} start={start} end={end} onClose={() => viewport.pickUp("points")} />;
  if (open === "history")
    return <HistoryDialog record={record} protocol={review.protocol} onClose={rest.onClose} />;
  if (open === "cancel amendment") return <CancelAmendmentDialog record={record} onClose={rest.onClose} />;
  if (open === "refer") return <ReferDialog record={record} {...rest} />;
  if (open === "second opinion") return <SecondOpinionDialog review={review} {...rest} />;
  return open && <ReasonDialog record={record} action={open} {...rest} />;
}

function ReasonDialog({ record, action, onClose, goOn }: Props & { action: keyof typeof REASONED }) {
  const { title, submit, route, effect } = REASONED[action];
  const [reason, setReason] = useKeptText(record.id, action);
  const restart = useRestart();
  async function send() {
    const body = { revision: record.revision, reason };
    const changed = await unwrap(
      api.POST(`/api/v1/cases/{case_id}/${route}`, { ...ofCase(record.id), body }),
    );
    setReason("");
    if (action === "reject") await goOn();
    else restart(changed);
  }
  return (
    <FormDialog title={title} submit={submit} onSubmit={() => send().catch(adviseReload)} onClose={onClose}>
      <p className="muted">{effect}</p>
      <TextArea label="Reason" name="reason" value={reason} onChange={setReason} isRequired />
    </FormDialog>
  );
}

function ReferDialog({ record, onClose, goOn }: Props) {
  const me = useUser();
  const [text, setText] = useKeptText(record.id, "refer");
  const params = { path: { slug: record.project }, query: WHOLE_LIST };
  const reviewers = useQuery({
    queryKey: [...projectKey(record.project), "reviewers"],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/reviewers", { params })),
  });
  const colleagues = reviewers.data?.items.filter(({ name }) => name !== me.name);
  async function send(form: FormData) {
    const body = { colleague_id: Number(form.get("colleague")), text };
    await unwrap(api.POST("/api/v1/cases/{case_id}/referral", { ...ofCase(record.id), body }));
    setText("");
    await goOn();
  }
  return (
    <FormDialog title="Refer this case" submit="Refer and open next" onSubmit={send} onClose={onClose}>
      <label className="field">
        Colleague
        <select name="colleague" required>
          <option value="">Choose…</option>
          {colleagues?.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </label>
      {colleagues?.length === 0 && (
        <p className="flag">Nobody else reviews in this project. An admin can add people.</p>
      )}
      <ErrorNotice error={reviewers.error} />
      <TextArea label="Question" name="text" value={text} onChange={setText} />
    </FormDialog>
  );
}

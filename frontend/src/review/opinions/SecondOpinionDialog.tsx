import { useQuery } from "@tanstack/react-query";
import { unwrap, api, WHOLE_LIST } from "../../api/client";
import { Dialog, ErrorNotice, FormDialog } from "../../ui";
import { adviseReload } from "../actions/restarting";
import { ofCase } from "../caseServer";
import type { Review } from "../useReview";

const TITLE = "Ask for a second opinion";

interface Props {
  review: Review;
  onClose: () => void;
  goOn: () => Promise<void>;
}

export function SecondOpinionDialog({ review: { work, waiting, protocol }, onClose, goOn }: Props) {
  const { id, revision } = work.saved;
  const params = { path: { case_id: id }, query: WHOLE_LIST };
  const readers = useQuery({
    queryKey: ["second readers", id],
    queryFn: () => unwrap(api.GET("/api/v1/cases/{case_id}/second-readers", { params })),
    gcTime: 0,
  });
  async function send(form: FormData) {
    const body = { revision, colleague_id: Number(form.get("colleague")) || null };
    await unwrap(api.POST("/api/v1/cases/{case_id}/second-opinion", { ...ofCase(id), body }));
    await goOn();
  }

  if (waiting.length > 0)
    return (
      <Dialog title={TITLE} dismiss="Back to the points" onClose={onClose}>
        <p>
          A second opinion is compared with yours, so first decide on{" "}
          {new Intl.ListFormat("en").format(waiting.map(({ title }) => title))}.
        </p>
      </Dialog>
    );
  return (
    <FormDialog
      title={TITLE}
      submit="Ask and open next"
      onSubmit={(form) => send(form).catch(adviseReload)}
      onClose={onClose}
    >
      <p className="muted">
        A colleague places every landmark, seeing neither your points nor the model’s. If all are within{" "}
        {protocol.tolerance_mm} mm, the case comes back to you. Otherwise a third person decides.
      </p>
      <label className="field">
        Second reader
        <select name="colleague">
          <option value="">Whoever is next</option>
          {readers.data?.items.map((each) => (
            <option key={each.id} value={each.id}>
              {each.name}
            </option>
          ))}
        </select>
      </label>
      {readers.data?.items.length === 0 && (
        <p className="flag">
          Nobody else here can read it blind: the case would wait until an admin adds a reviewer. Refer it
          instead to ask somebody who has seen it.
        </p>
      )}
      <ErrorNotice error={readers.error} />
    </FormDialog>
  );
}

import { Link } from "react-router";
import { unwrap, api } from "../../api/client";
import type { Case } from "../../api/types";
import { formatDateTime, FormDialog, Notice } from "../../ui";
import { CommandButton } from "../commands/CommandButton";
import type { Command } from "../commands/commands";
import { adviseReload, useRestart } from "./restarting";

export function AmendmentNotice({ record, cancel }: { record: Case; cancel: Command }) {
  const { id, state, amendment, last_signature: last } = record;
  if (!amendment || state === "rejected") return null;
  const isSigned = state === "signed";
  return (
    <Notice tone={isSigned ? undefined : "warning"}>
      <p className="latest-word" title={amendment}>
        {isSigned ? "Amended" : "Being amended, until it is signed again"}: {amendment}
      </p>
      {!isSigned && last && (
        <div className="row">
          <Link to={`/cases/${id}/report`}>
            As signed by {last.by}, {formatDateTime(last.at)}
          </Link>
          {cancel.run && <CommandButton command={cancel} shows="label" />}
        </div>
      )}
    </Notice>
  );
}

export function CancelAmendmentDialog({ record, onClose }: { record: Case; onClose: () => void }) {
  const restart = useRestart();
  const params = { path: { case_id: record.id }, query: { revision: record.revision } };
  const send = () => unwrap(api.DELETE("/api/v1/cases/{case_id}/amendment", { params }));
  return (
    <FormDialog
      title="Cancel this amendment"
      submit="Go back to the signature"
      dismiss="Keep amending"
      onSubmit={() => send().then(restart, adviseReload)}
      onClose={onClose}
    >
      <p className="muted">
        The case is then as {record.last_signature?.by} signed it. What has been changed since stays in the
        history.
      </p>
    </FormDialog>
  );
}

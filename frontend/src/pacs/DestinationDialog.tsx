import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { Destination } from "../api/types";
import { FormDialog, getText } from "../ui";
import { OWN_TITLE, TitleField } from "./TitleField";

type Target = Destination["target"];
type Kind = Target["kind"];

export const KINDS: Record<Kind, string> = {
  dicomweb: "PACS, by DICOMweb",
  dimse: "PACS, by C-STORE",
  webhook: "Webhook",
};

interface Props {
  slug: string;
  /** With none, it adds one. */
  destination: Destination | undefined;
  onSaved: (signingKey: string | null) => Promise<unknown>;
  onClose: () => void;
}

export function DestinationDialog({ slug, destination, onSaved, onClose }: Props) {
  const before = destination?.target;
  const [kind, setKind] = useState<Kind>(before?.kind ?? "dicomweb");

  async function save(form: FormData) {
    const typed = kind === "dicomweb" ? getText(form, "secret") : "";
    const secret = typed || (form.has("forget") ? "" : null);
    const body = { name: getText(form, "name"), target: targetIn(form, kind), secret };
    const request = destination
      ? api.PUT("/api/v1/destinations/{destination_id}", {
          params: { path: { destination_id: destination.id } },
          body,
        })
      : api.POST("/api/v1/projects/{slug}/destinations", { params: { path: { slug } }, body });
    await onSaved((await unwrap(request)).signing_key);
  }

  return (
    <FormDialog
      title={destination ? `Change ${destination.name}` : "Add a destination"}
      submit={destination ? "Save" : "Add"}
      onSubmit={save}
      onClose={onClose}
    >
      <div className="pair">
        <label className="field">
          Name
          <input name="name" required maxLength={200} defaultValue={destination?.name} autoComplete="off" />
        </label>
        <label className="field">
          Kind
          <select value={kind} disabled={!!before} onChange={(event) => setKind(event.target.value as Kind)}>
            {Object.entries(KINDS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
      </div>
      {kind === "dimse" ? (
        <NodeFields before={before?.kind === kind ? before : undefined} />
      ) : (
        <label className="field">
          {kind === "webhook" ? "Address" : "Address of its DICOMweb root"}
          <input name="url" type="url" required defaultValue={before?.kind === kind ? before.url : ""} />
        </label>
      )}
      {kind === "dicomweb" && (
        <Credentials user={before?.kind === kind ? before.user : ""} hasSecret={!!destination?.has_secret} />
      )}
      {kind === "webhook" && (
        <p className="hint">
          It is told of each signature and withdrawal, with no patient's name. A new address gets a new
          signing key.
        </p>
      )}
    </FormDialog>
  );
}

function NodeFields({ before }: { before?: Extract<Target, { kind: "dimse" }> }) {
  return (
    <div className="pair">
      <label className="field">
        Host
        <input name="host" required maxLength={253} defaultValue={before?.host} autoComplete="off" />
      </label>
      <label className="field">
        Port
        <input name="port" type="number" required min={1} max={65535} defaultValue={before?.port} />
      </label>
      <TitleField label="Its AE title" name="called_title" value={before?.called_title} />
      <TitleField label="Our AE title" name="calling_title" value={before?.calling_title ?? OWN_TITLE} />
    </div>
  );
}

function Credentials({ user, hasSecret }: { user: string; hasSecret: boolean }) {
  return (
    <>
      <div className="pair">
        <label className="field">
          User (none with a token)
          <input name="user" maxLength={200} defaultValue={user} autoComplete="off" />
        </label>
        <label className="field">
          Password or token
          <input
            name="secret"
            type="password"
            autoComplete="new-password"
            placeholder={hasSecret ? "unchanged" : ""}
          />
        </label>
      </div>
      {hasSecret && (
        <label className="choice">
          <input name="forget" type="checkbox" />
          Forget the stored one
        </label>
      )}
    </>
  );
}

function targetIn(form: FormData, kind: Kind): Target {
  const text = (name: string) => getText(form, name);
  if (kind === "webhook") return { kind, url: text("url") };
  if (kind === "dicomweb") return { kind, url: text("url"), user: text("user") };
  return {
    kind,
    host: text("host"),
    port: Number(text("port")),
    called_title: text("called_title"),
    calling_title: text("calling_title"),
  };
}

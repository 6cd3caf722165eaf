import { useState } from "react";
import { api, unwrap } from "../api/client";
import type { Destination } from "../api/types";
import { Checkbox, FormDialog, getText, Select, TextField } from "../ui";
import { AeTitleField, OWN_AE_TITLE } from "./AeTitleField";

type Target = Destination["target"];
type Kind = Target["kind"];

export const KINDS: Record<Kind, string> = {
  dicomweb: "PACS, by DICOMweb",
  dimse: "PACS, by C-STORE",
  webhook: "Webhook",
};

interface Props {
  slug: string;
  /** Without it, the dialog adds a destination. */
  destination: Destination | undefined;
  onSaved: (signingKey: string | null) => Promise<unknown>;
  onClose: () => void;
}

export function DestinationDialog({ slug, destination, onSaved, onClose }: Props) {
  const saved = destination?.target;
  const [kind, setKind] = useState<Kind>(saved?.kind ?? "dicomweb");

  async function save(form: FormData) {
    const typed = kind === "dicomweb" ? getText(form, "secret") : "";
    // Null keeps the stored secret, and an empty one deletes it.
    const secret = typed || (form.has("forget") ? "" : null);
    const body = { name: getText(form, "name"), target: readTarget(form, kind), secret };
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
        <TextField label="Name" name="name" isRequired maxLength={200} defaultValue={destination?.name} />
        <Select label="Kind" options={KINDS} value={kind} onChange={setKind} isDisabled={!!saved} />
      </div>
      {kind === "dimse" ? (
        <DimseFields saved={saved?.kind === kind ? saved : undefined} />
      ) : (
        <TextField
          label={kind === "webhook" ? "Address" : "Address of its DICOMweb root"}
          name="url"
          type="url"
          isRequired
          defaultValue={saved?.kind === kind ? saved.url : ""}
        />
      )}
      {kind === "dicomweb" && (
        <Credentials user={saved?.kind === kind ? saved.user : ""} hasSecret={!!destination?.has_secret} />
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

function DimseFields({ saved }: { saved?: Extract<Target, { kind: "dimse" }> }) {
  return (
    <div className="pair">
      <TextField label="Host" name="host" isRequired maxLength={253} defaultValue={saved?.host} />
      <TextField
        label="Port"
        name="port"
        type="number"
        isRequired
        min={1}
        max={65535}
        defaultValue={saved?.port.toString()}
      />
      <AeTitleField label="Its AE title" name="called_title" defaultValue={saved?.called_title} />
      <AeTitleField
        label="Our AE title"
        name="calling_title"
        defaultValue={saved?.calling_title ?? OWN_AE_TITLE}
      />
    </div>
  );
}

function Credentials({ user, hasSecret }: { user: string; hasSecret: boolean }) {
  return (
    <>
      <div className="pair">
        <TextField label="User (none with a token)" name="user" maxLength={200} defaultValue={user} />
        <TextField
          label="Password or token"
          name="secret"
          type="password"
          autoComplete="new-password"
          placeholder={hasSecret ? "unchanged" : ""}
        />
      </div>
      {hasSecret && <Checkbox name="forget">Forget the stored one</Checkbox>}
    </>
  );
}

function readTarget(form: FormData, kind: Kind): Target {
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

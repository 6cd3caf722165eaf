import { useQuery } from "@tanstack/react-query";
import { answer, api } from "../api/client";
import type { components } from "../api/schema";
import { Awaiting } from "../ui/Awaiting";
import { Dialog } from "../ui/Dialog";
import { FormDialog } from "../ui/Form";
import { counted } from "../ui/wording";

export type Match = components["schemas"]["Match"];
export type Erasure = components["schemas"]["Erasure"];

export const nameOf = ({ name, patient }: Match) => name.replaceAll("^", " ").trim() || patient;

interface Props {
  match: Match;
  onErased: (erasure: Erasure) => void;
  onClose: () => void;
}

export function ErasureDialog({ match, onErased, onClose }: Props) {
  const request = { params: { path: { slug: match.project } }, body: { patient: match.patient } };
  const preview = useQuery({
    queryKey: ["erasure", request],
    queryFn: () => answer(api.POST("/api/v1/projects/{slug}/erasure-previews", request)),
    gcTime: 0,
  });
  const title = `Erase ${nameOf(match)} from ${match.project}`;
  if (!preview.data) {
    return (
      <Dialog title={title} dismiss="Cancel" onDismiss={onClose}>
        <Awaiting query={preview} what="The patient" />
      </Dialog>
    );
  }
  const { images, cases, signed_reports } = preview.data;
  return (
    <FormDialog
      title={title}
      submit="Erase for good"
      onSubmit={async () => onErased(await answer(api.POST("/api/v1/projects/{slug}/erasures", request)))}
      onClose={onClose}
    >
      <p>
        This takes {counted(images, "image")}, {counted(cases, "case")} and{" "}
        {counted(signed_reports, "signed report")}, with all their points, notes and files.
      </p>
      <LeftBehind erasure={preview.data} />
      <label className="choice">
        <input type="checkbox" required />I understand that this cannot be undone
      </label>
    </FormDialog>
  );
}

/** What the admin has yet to see to. */
export function LeftBehind({ erasure: { releases, delivered_to, also_in } }: { erasure: Erasure }) {
  const trained = releases.map(({ project, number, state }) => `${project} release ${number} (${state})`);
  return (
    <ul>
      <li>
        {trained.length
          ? `Trained on these images, and left as they are: ${trained.join(", ")}.`
          : "No release was trained on these images."}
      </li>
      {delivered_to.length > 0 && <li>Results were sent to: {delivered_to.join(", ")}.</li>}
      {also_in.length > 0 && <li>This patient is also in, and stays in: {also_in.join(", ")}.</li>}
      <li>Earlier backups and exports still hold them.</li>
    </ul>
  );
}

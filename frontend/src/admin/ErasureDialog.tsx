import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import type { components } from "../api/schema";
import { Dialog, ErrorNotice, FormDialog, Loading, pluralise } from "../ui";
import { LeftBehind } from "./LeftBehind";
import { caseList, formatDicomDate, inWords, type Match, nameOf, formatDicomName } from "./patientWording";

type Erasure = components["schemas"]["Erasure"];
type Related = components["schemas"]["Related"];
export type StartedErasure = components["schemas"]["StartedErasure"];

const RELATIONS: Record<Related["relation"], string> = {
  same_id: "The same ID, with another issuer or none.",
  same_id_other_person: "The same ID, but another name or birth date: probably another person.",
  same_name: "The same name and birth date.",
  same_pixels: "Has an image with the same pixels.",
  file_name: "A file's name holds this patient's name or ID.",
  earlier_name: "An image of this patient was first sent under that name.",
};

interface Props {
  match: Match;
  onStarted: (erasure: StartedErasure) => void;
  onClose: () => void;
}

export function ErasureDialog({ match, onStarted, onClose }: Props) {
  const [also, setAlso] = useState<Related[]>([]);
  const params = { path: { slug: match.project } };
  const body = { patient: match.patient, also: also.map(({ patient }) => patient) };
  const preview = useQuery({
    queryKey: ["erasure", params, body],
    queryFn: () => unwrap(api.POST("/api/v1/projects/{slug}/erasure-previews", { params, body })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const title = `Erase ${nameOf(match)} from ${match.project}`;
  if (!preview.data) {
    return (
      <Dialog title={title} dismiss="Cancel" onClose={onClose}>
        <Loading query={preview} what="The patient" />
      </Dialog>
    );
  }

  async function erase() {
    if (preview.isPlaceholderData) throw new Error("the list of what goes is still being updated");
    const request = { params, body: { ...body, wait: false } };
    onStarted(await unwrap(api.POST("/api/v1/projects/{slug}/erasures", request)));
  }

  const isChosen = ({ patient }: Related) => body.also.includes(patient);
  const offered = [...also, ...preview.data.related.filter((each) => !isChosen(each))].sort((a, b) =>
    a.patient.localeCompare(b.patient),
  );
  return (
    <FormDialog title={title} submit="Erase for good" onSubmit={erase} onClose={onClose}>
      <WhatGoes erasure={preview.data} />
      {offered.length > 0 && (
        <fieldset className="stack">
          <legend>Is any of these the same person? Those that you tick are erased too.</legend>
          {offered.map((each) => (
            <label key={each.patient} className="choice">
              <input
                type="checkbox"
                checked={isChosen(each)}
                onChange={({ target }) =>
                  setAlso(target.checked ? [...also, each] : also.filter((one) => one !== each))
                }
              />
              <span>
                {inWords(each)}. <span className="muted">{RELATIONS[each.relation]}</span>
              </span>
            </label>
          ))}
        </fieldset>
      )}
      <ErrorNotice error={preview.error} />
      <h3>What stays</h3>
      <LeftBehind erasure={preview.data} />
      <label className="choice">
        <input type="checkbox" required />I understand that this cannot be undone
      </label>
    </FormDialog>
  );
}

function WhatGoes({ erasure }: { erasure: Erasure }) {
  const { images, cases, signed_reports, studies, corrected_images, corrected_cases } = erasure;
  return (
    <>
      <p>
        {inWords(erasure)}. This takes {pluralise(images, "image")}, {pluralise(cases, "case")} and{" "}
        {pluralise(signed_reports, "signed report")}, with all their points, notes and files.
      </p>
      <ul className="erased" aria-label="What goes" tabIndex={0}>
        {studies.map((study, index) => (
          <li key={index}>
            {[formatDicomName(study.name), formatDicomDate(study.date), study.description]
              .filter(Boolean)
              .join(", ")}
            : {pluralise(study.images, "image")}
            {study.cases.length > 0 && `, in ${caseList(study.cases)}`}
          </li>
        ))}
        {corrected_images > 0 && (
          <li>
            The earlier files, and the reports signed under this name, of{" "}
            {pluralise(corrected_images, "image")} corrected to another patient. That patient keeps the image
            {corrected_cases.length > 0 && ` and the points of ${caseList(corrected_cases)}`}.
          </li>
        )}
      </ul>
    </>
  );
}

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { answer, api } from "../api/client";
import { Empty } from "../ui/Empty";
import { textIn } from "../ui/Form";
import { ErrorNotice, Notice } from "../ui/Notice";
import { RecordTable } from "../ui/RecordTable";
import { type Erasure, ErasureDialog, LeftBehind, type Match, nameOf } from "./ErasureDialog";

export function Patients() {
  const [chosen, setChosen] = useState<Match>();
  const [erased, setErased] = useState<Erasure>();
  const search = useMutation({
    mutationFn: (text: string) => answer(api.POST("/api/v1/patient-searches", { body: { text } })),
    gcTime: 0,
  });
  return (
    <div className="stack">
      <search>
        <form
          className="row intro"
          onSubmit={(event) => {
            event.preventDefault();
            search.mutate(textIn(new FormData(event.currentTarget), "text"));
          }}
        >
          <label className="row muted">
            Name, patient ID or file name
            <input name="text" type="search" required maxLength={200} autoComplete="off" />
          </label>
          <button>Find</button>
        </form>
      </search>
      <ErrorNotice error={search.error} />
      {erased && (
        <Notice>
          <div className="stack" role="status">
            <strong>
              {nameOf(erased)} is erased from {erased.project}.
            </strong>
            <LeftBehind erasure={erased} />
          </div>
        </Notice>
      )}
      {search.isIdle && (
        <Empty title="Find a patient to erase">You see what would go before anything does.</Empty>
      )}
      {search.data?.patients.length === 0 && <Empty title="No patient matches">Try fewer words.</Empty>}
      {!!search.data?.patients.length && (
        <RecordTable columns={["Name", "Patient ID", "Born", "Project"]}>
          {search.data.patients.map((match) => (
            <tr key={`${match.project}/${match.patient}`}>
              <th scope="row">{nameOf(match)}</th>
              <td>{match.patient}</td>
              <td className="date">{match.birth_date.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3")}</td>
              <td>{match.project}</td>
              <td className="actions">
                <button
                  aria-label={`Erase ${nameOf(match)} from ${match.project}`}
                  onClick={() => setChosen(match)}
                >
                  Erase…
                </button>
              </td>
            </tr>
          ))}
        </RecordTable>
      )}
      {search.data?.has_more && <p className="muted">There are more. Give more words.</p>}
      {chosen && (
        <ErasureDialog
          match={chosen}
          onErased={(erasure) => {
            setErased(erasure);
            if (search.variables) search.mutate(search.variables);
          }}
          onClose={() => setChosen(undefined)}
        />
      )}
    </div>
  );
}

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { unwrap, api } from "../api/client";
import { EmptyState, ErrorNotice, getText } from "../ui";
import { ErasureDialog, type StartedErasure } from "./ErasureDialog";
import { ErasureProgress } from "./ErasureProgress";
import { formatDicomDate, idOf, type Match, nameOf } from "./patientWording";

export function Patients() {
  const [chosen, setChosen] = useState<Match>();
  const [started, setStarted] = useState<StartedErasure>();
  const search = useMutation({
    mutationFn: (text: string) => unwrap(api.POST("/api/v1/patient-searches", { body: { text } })),
    gcTime: 0,
  });
  const searchAgain = () => search.variables && search.mutate(search.variables);
  return (
    <div className="stack">
      <search>
        <form
          className="row intro"
          onSubmit={(event) => {
            event.preventDefault();
            search.mutate(getText(new FormData(event.currentTarget), "text"));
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
      {started && <ErasureProgress key={started.job} erasure={started} onFinished={searchAgain} />}
      {search.isIdle && (
        <EmptyState title="Find a patient to erase">You see what would go before anything does.</EmptyState>
      )}
      {search.data?.patients.length === 0 && (
        <EmptyState title="No patient matches">Try fewer words.</EmptyState>
      )}
      {!!search.data?.patients.length && (
        <table>
          <tbody>
            {search.data.patients.map((match) => (
              <tr key={`${match.project}/${match.patient}`}>
                <th scope="row">{nameOf(match)}</th>
                <td>
                  {idOf(match)}
                  {match.shares_id && <span className="flag"> · shared with another patient</span>}
                </td>
                <td className="date">{formatDicomDate(match.birth_date)}</td>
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
          </tbody>
        </table>
      )}
      {search.data?.has_more && <p className="muted">There are more. Give more words.</p>}
      {chosen && <ErasureDialog match={chosen} onStarted={setStarted} onClose={() => setChosen(undefined)} />}
    </div>
  );
}

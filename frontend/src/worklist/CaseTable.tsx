import { Link } from "react-router";
import type { CaseState, CaseSummary } from "../api/types";
import { caseTitle, studyDate } from "../cases/identity";
import { formatDateTime, pluralise, toSentence } from "../ui";

const AWAITED = { blind_read: "Blind read", second_opinion: "Second opinion", adjudication: "Adjudication" };

export function CaseTable({
  cases,
  state,
  landmarks,
}: {
  cases: CaseSummary[];
  state: CaseState;
  landmarks: number;
}) {
  const showsFlags = state === "open" || state === "signed";
  return (
    <table className="cases">
      <thead>
        <tr>
          <th>Patient</th>
          <th>ID or file</th>
          {showsFlags && <th>Flags</th>}
          {state === "failed" && <th>Error</th>}
          <th>Study date</th>
          <th>Received</th>
        </tr>
      </thead>
      <tbody>
        {cases.map((each) => (
          <tr key={each.id}>
            <th scope="row">
              <Link to={`/cases/${each.id}`}>{caseTitle(each)}</Link>{" "}
              {state === "open" && each.touched && <span className="badge">Started</span>}{" "}
              {each.leased_to && <span className="badge">Open with {each.leased_to}</span>}{" "}
              {each.referred_to && <span className="badge">Referred to {each.referred_to}</span>}
            </th>
            <td className="muted">{each.patient_id ?? each.image_name ?? "–"}</td>
            {showsFlags && (
              <td>
                {each.awaits ? (
                  <span className="badge">{AWAITED[each.awaits]}</span>
                ) : (
                  <Flags flags={each.flags} landmarks={landmarks} />
                )}
              </td>
            )}
            {state === "failed" && <td className="bad">{each.error && toSentence(each.error)}</td>}
            <td className="muted date" data-label="Study">
              {each.study_date ? studyDate(each.study_date) : "–"}
            </td>
            <td className="muted date" data-label="Received">
              {formatDateTime(each.created_at)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Flags({ flags, landmarks }: { flags: number; landmarks: number }) {
  if (flags === 0) return <span className="muted">–</span>;
  return (
    <span className="flags">
      <span className="share" aria-hidden>
        <span style={{ width: `${(100 * flags) / landmarks}%` }} />
      </span>
      {pluralise(flags, "flag")}
    </span>
  );
}

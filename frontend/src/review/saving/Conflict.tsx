import type { Case, Decision, Protocol } from "../../api/types";
import { Notice } from "../../ui/Notice";
import { STATUSES } from "../landmarks/explanations";
import { isEditable } from "../useReview";

interface Props {
  protocol: Protocol;
  mine: Decision[];
  theirs: Case;
  onKeepMine: () => void;
  onTakeTheirs: () => void;
}

export function Conflict({ protocol, mine, theirs, onKeepMine, onTakeTheirs }: Props) {
  const canSave = mine.length > 0 && isEditable(theirs);
  return (
    <Notice tone="error">
      <div className="stack conflict">
        <p>
          <strong>This case has changed since you opened it.</strong> {cause(theirs)}
        </p>
        {mine.length > 0 && (
          <table>
            <thead>
              <tr>
                <th>Landmark</th>
                <th>Yours</th>
                <th>Saved</th>
              </tr>
            </thead>
            <tbody>
              {mine.map((decision) => (
                <tr key={decision.name}>
                  <th scope="row">{protocol.landmarks.find(({ name }) => name === decision.name)?.title}</th>
                  <Version of={decision} />
                  <Version of={theirs.landmarks.find(({ name }) => name === decision.name)} />
                </tr>
              ))}
            </tbody>
          </table>
        )}
        {canSave && <p className="hint">Either way, the other landmarks stay as they were saved.</p>}
        {canSave && <button onClick={onKeepMine}>Save mine</button>}
        <button onClick={onTakeTheirs}>{mine.length > 0 ? "Discard mine" : "Show the saved version"}</button>
      </div>
    </Notice>
  );
}

function cause(theirs: Case): string {
  if (theirs.signature) return `${theirs.signature.by} has signed it, so it takes no more changes.`;
  if (theirs.state === "labelled") return "Its labels have been imported, so it takes no more changes.";
  return theirs.touched ? "It was saved from another page." : "It has been predicted again.";
}

function Version({ of: landmark }: { of: Decision | undefined }) {
  if (!landmark) return <td>Not placed</td>;
  const { status, x, y } = landmark;
  return (
    <td>
      {STATUSES[status]}
      {x != null && y != null && (
        <div className="muted">
          {x.toFixed(1)}, {y.toFixed(1)}
        </div>
      )}
    </td>
  );
}

import { caseIdentifiers, caseTitle } from "../cases/identity";
import { CaseFacts } from "./CaseFacts";
import { CommandButton } from "./commands/CommandButton";
import type { Command } from "./commands/commands";
import { LandmarkList } from "./landmarks/LandmarkList";
import type { Review } from "./useReview";

interface Props {
  review: Review;
  history: Command;
}

export function CasePanel({ review: { work, marks, selected, goTo }, history }: Props) {
  return (
    <aside className="side case-panel" aria-label="Case">
      <header>
        <h1>{caseTitle(work.saved)}</h1>
        <p className="hint">{caseIdentifiers(work.saved)}</p>
      </header>
      <LandmarkList marks={marks} selected={selected} onSelect={goTo} />
      <footer className="stack">
        <CaseFacts record={work.saved} />
        <div className="case-actions">
          <CommandButton command={history} shows="label" />
        </div>
      </footer>
    </aside>
  );
}

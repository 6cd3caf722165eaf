import { caseIdentifiers, caseTitle } from "../cases/identity";
import { CaseFacts } from "./CaseFacts";
import { LandmarkList } from "./landmarks/LandmarkList";
import type { Review } from "./useReview";

export function CasePanel({ review: { work, marks, selected, goTo } }: { review: Review }) {
  return (
    <aside className="side case-panel" aria-label="Case">
      <header>
        <h1>{caseTitle(work.saved)}</h1>
        <p className="hint">{caseIdentifiers(work.saved)}</p>
      </header>
      <LandmarkList marks={marks} selected={selected} onSelect={goTo} />
      <CaseFacts record={work.saved} />
    </aside>
  );
}

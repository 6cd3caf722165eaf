import { Link } from "react-router";
import { Namesakes } from "../admin/Namesakes";
import { CaseDeliveries } from "../pacs/CaseDeliveries";
import { ErrorNotice, pluralise } from "../ui";
import { CommandButton } from "./commands/CommandButton";
import type { Commands } from "./commands/commands";
import { Doubt } from "./landmarks/Doubt";
import { LandmarkDetails } from "./landmarks/LandmarkDetails";
import { MeasurementList } from "./measurements/MeasurementList";
import { OpinionChoices } from "./opinions/Opinions";
import { Conflict } from "./saving/Conflict";
import { SaveFailure, SaveStatus } from "./saving/SaveStatus";
import { Situation } from "./Situation";
import type { Lease } from "./useLease";
import type { Review } from "./useReview";

interface Props {
  review: Review;
  commands: Commands;
  lease: Lease;
  error: Error | null;
  goOn: () => Promise<void>;
}

export function SidePanel({ review, commands, lease, error, goOn }: Props) {
  const { selected, isReadOnly, work } = review;
  const { saved, progress } = work;
  return (
    <aside className="side" aria-label="Review">
      <Situation review={review} cancelAmendment={commands.cancelAmendment} lease={lease} goOn={goOn} />
      <div className="stack situation">
        <Namesakes record={saved} />
        <CaseDeliveries record={saved} />
      </div>
      {progress.is !== "conflict" && (!isReadOnly || selected) && (
        <section aria-label="Selected landmark" className="selected">
          <div className="details" aria-live="polite">
            {selected ? (
              <LandmarkDetails mark={selected} bins={saved.bins}>
                {selected.opinions.length > 0 ? (
                  <OpinionChoices mark={selected} review={review} />
                ) : (
                  <Doubt mark={selected} secondOpinion={commands.secondOpinion} />
                )}
              </LandmarkDetails>
            ) : (
              <WholeTracing review={review} />
            )}
          </div>
          {!isReadOnly && <Decisions commands={commands} />}
        </section>
      )}
      <MeasurementList review={review} />
      <footer className="stack">
        <ErrorNotice error={error} />
        <SaveFailure work={work} queue={review.queue} />
        {progress.is === "conflict" && <Conflict review={review} theirs={progress.theirs} />}
        {(!isReadOnly || progress.is !== "saved") && (
          <div className="row spread">
            <Remaining review={review} />
            <SaveStatus progress={progress} />
          </div>
        )}
        {!isReadOnly && <CommandButton command={commands.sign} className="primary" />}
        <div className="case-actions">
          {(isReadOnly
            ? [commands.amend, commands.reopen]
            : [commands.skip, commands.refer, commands.secondOpinion, commands.reject]
          ).map(
            (command) =>
              (!isReadOnly || command.run) && (
                <CommandButton key={command.label} command={command} shows="label" />
              ),
          )}
          {isReadOnly && saved.last_signature && <Link to={`/cases/${saved.id}/report`}>Report</Link>}
        </div>
      </footer>
    </aside>
  );
}

function WholeTracing({ review: { marks } }: { review: Review }) {
  const unchecked = marks.filter(({ status }) => status === "unchecked").length;
  return (
    <>
      <h2>The whole tracing</h2>
      <p>Look it over before you sign. Click any point to check or move it.</p>
      {unchecked > 0 && (
        <p className="muted">
          {pluralise(unchecked, "point")} will stay marked as unchecked. An unflagged point can be wrong too.
        </p>
      )}
    </>
  );
}

function Decisions({
  commands: { confirm, notVisible, reset, left, up, down, right },
}: {
  commands: Commands;
}) {
  return (
    <div className="decisions">
      <CommandButton command={confirm} />
      <CommandButton command={notVisible} />
      <CommandButton command={reset} shows="label" />
      <div className="nudges">
        {[left, up, down, right].map((command) => (
          <CommandButton key={command.keys} command={command} shows="key" />
        ))}
      </div>
    </div>
  );
}

function Remaining({ review: { waiting, work } }: { review: Review }) {
  if (work.progress.is === "conflict") return <span />;
  const [first] = waiting;
  if (!first) return <span className="good">Ready to sign</span>;
  const task = first.flagged
    ? `Check ${pluralise(waiting.length, "flag")}`
    : `Place ${pluralise(waiting.length, "landmark")}`;
  return <span className="flag">{task} before signing</span>;
}

import type { Case, Protocol } from "../api/types";
import { caseTitle, studyDate } from "../cases/identity";
import { Notice } from "../ui/Notice";
import { counted, dateAndTime, sentence } from "../ui/wording";
import { CommandButton } from "./commands/CommandButton";
import type { Commands } from "./commands/commands";
import { LandmarkDetails } from "./landmarks/LandmarkDetails";
import { LandmarkList } from "./landmarks/LandmarkList";
import { Conflict } from "./saving/Conflict";
import { SaveFailure, SaveStatus } from "./saving/SaveStatus";
import type { Review } from "./useReview";

export function SidePanel({
  review,
  commands,
  protocol,
}: {
  review: Review;
  commands: Commands;
  protocol: Protocol;
}) {
  const { queue, marks, selected, isReadOnly } = review;
  const { saved, unsaved, progress } = review.work;
  return (
    <aside className="side">
      <header className="stack">
        <div>
          <h1>{caseTitle(saved)}</h1>
          <p className="hint">
            {[saved.patient_id, saved.study_date && studyDate(saved.study_date), `case ${saved.id}`]
              .filter(Boolean)
              .join(" · ")}
          </p>
        </div>
        <Situation record={saved} isReadOnly={isReadOnly} />
      </header>
      {selected && progress.is !== "conflict" && (
        <section aria-label="Selected landmark" className="selected">
          <div className="details" aria-live="polite">
            <LandmarkDetails mark={selected} bins={saved.bins} />
          </div>
          {!isReadOnly && <Decisions commands={commands} />}
        </section>
      )}
      <LandmarkList marks={marks} selected={selected} bins={saved.bins} onSelect={review.goTo} />
      {!isReadOnly && (
        <footer className="stack">
          {progress.is === "failed" && <SaveFailure error={progress.error} onRetry={() => queue.save()} />}
          {progress.is === "conflict" && (
            <Conflict
              protocol={protocol}
              mine={unsaved}
              theirs={progress.theirs}
              onKeepMine={() => queue.keepMine(progress.theirs)}
              onTakeTheirs={() => queue.takeTheirs(progress.theirs)}
            />
          )}
          <div className="row spread">
            <Remaining review={review} />
            <SaveStatus progress={progress} />
          </div>
          <CommandButton command={commands.sign} className="primary" />
        </footer>
      )}
    </aside>
  );
}

function Situation({
  record: { state, signature, error, release },
  isReadOnly,
}: {
  record: Case;
  isReadOnly: boolean;
}) {
  if (signature)
    return (
      <Notice>
        Signed by {signature.by}, {dateAndTime(signature.at)}. Read-only.
      </Notice>
    );
  if (state === "labelled") return <Notice>These points are imported labels. Read-only.</Notice>;
  if (state === "predicting")
    return <Notice>The model is placing the landmarks. They will appear here.</Notice>;
  return (
    <>
      {state === "failed" && (
        <Notice tone="warning">The prediction failed. {error && sentence(error)}</Notice>
      )}
      {isReadOnly && <Notice>You are a viewer. Read-only.</Notice>}
      {!isReadOnly && release === null && (
        <Notice>There is no prediction. Place each landmark by clicking on the image.</Notice>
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

function Remaining({ review: { waiting } }: { review: Review }) {
  const [first] = waiting;
  if (!first) return <span className="good">Ready to sign</span>;
  const task = first.flagged
    ? `Check ${counted(waiting.length, "flag")}`
    : `Place ${counted(waiting.length, "landmark")}`;
  return <span className="flag">{task} before signing</span>;
}

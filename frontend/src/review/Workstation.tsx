import { type MouseEvent, useEffect, useRef, useState } from "react";
import type { Case, Protocol } from "../api/types";
import { CommandButton } from "./commands/CommandButton";
import { commandsOf } from "./commands/commands";
import { KeyHelp } from "./commands/KeyHelp";
import { useKeys } from "./commands/useKeys";
import { LeaveGuard } from "./saving/LeaveGuard";
import { SidePanel } from "./SidePanel";
import { CaseFacts } from "./CaseFacts";
import { useOnwardAfterSigning } from "./useOnwardAfterSigning";
import { useReview } from "./useReview";
import { useViewport } from "./viewer/useViewport";
import { Viewer } from "./viewer/Viewer";
import "./review.css";

export function Workstation({ opened, protocol }: { opened: Case; protocol: Protocol }) {
  const viewer = useRef<HTMLDivElement>(null);
  const viewport = useViewport(opened, viewer);
  const review = useReview(opened, protocol, viewport.follow);
  const [showsKeys, setShowsKeys] = useState(false);
  const commands = commandsOf(review, viewport, () => setShowsKeys(true));
  useKeys(Object.values(commands), viewer);
  useOnwardAfterSigning(review.queue);
  useEffect(() => viewer.current?.focus(), []);

  /** After a click on a button, Enter must confirm a point and not press that button again. */
  function returnFocus({ target }: MouseEvent) {
    if ((target as Element).closest("button")) viewer.current?.focus();
  }

  const { previous, next, zoomOut, zoomIn, fit, invert, hide, help } = commands;
  return (
    <div className="workstation" onClick={returnFocus}>
      {/* No patient's name here: titles go into the browser's history. */}
      <title>{`Case ${opened.id} · Trigpoint`}</title>
      <div className="toolbar">
        {[previous, next].map((command) => (
          <CommandButton key={command.keys} command={command} className="quiet" shows="label" />
        ))}
        <span className="gap" />
        {[zoomOut, zoomIn, fit, invert, hide, help].map((command) => (
          <CommandButton key={command.keys} command={command} className="quiet" />
        ))}
      </div>
      <Viewer ref={viewer} review={review} viewport={viewport} />
      <CaseFacts record={review.work.saved} />
      <SidePanel review={review} commands={commands} protocol={protocol} />
      <LeaveGuard work={review.work} />
      {showsKeys && <KeyHelp commands={commands} onClose={() => setShowsKeys(false)} />}
    </div>
  );
}

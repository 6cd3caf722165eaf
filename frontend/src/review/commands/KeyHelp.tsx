import { Fragment } from "react";
import { Dialog } from "../../ui";
import { GlyphIcon, type Look } from "../landmarks/Glyph";
import type { Command, Commands } from "./commands";

const LOOKS: [Look, string][] = [
  ["waiting", "Flagged, and not yet checked"],
  ["unchecked", "The model's point, unchecked"],
  ["checked", "Confirmed or placed by a person"],
  ["absent", "Not visible"],
];

const LINES: [(keyof Commands)[], string][] = [
  [["next", "previous"], "Next or previous flag"],
  [["confirm"], "Confirm and move on"],
  [["left", "up", "down", "right"], "Nudge by a pixel; with Shift, by ten"],
  [["notVisible"], "Not visible, and move on"],
  [["takeFirst", "takeSecond"], "In an adjudication, take that reader's point"],
  [["reset"], "Back to the prediction"],
  [["undo", "redo"], "Undo, redo"],
  [["sign"], "Sign and open the next case"],
  [["skip", "history"], "Skip; comments and history"],
  [["zoomIn", "zoomOut", "fit", "actualSize"], "Zoom in, zoom out, fit, 100%"],
  [["window", "invert", "asSent"], "Window, invert, reset both"],
  [["hide", "tracing"], "Hide the points, or the lines"],
  [["earlier", "later", "play"], "Step through a cine's frames, or play it"],
  [["escape"], "Put a tool down, or leave the viewer"],
];

export function KeyHelp({ commands, onClose }: { commands: Commands; onClose: () => void }) {
  return (
    <Dialog title="Keys and signs" dismiss="Close" onClose={onClose}>
      <dl className="key-help">
        {LINES.map(([group, meaning]) => (
          <Fragment key={meaning}>
            <dt>
              {group.map((name) => (
                <kbd key={name}>{(commands[name] as Command).keys}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </Fragment>
        ))}
        {LOOKS.map(([look, meaning]) => (
          <Fragment key={look}>
            <dt>
              <GlyphIcon look={look} />
            </dt>
            <dd>{meaning}</dd>
          </Fragment>
        ))}
      </dl>
      <p className="hint">
        Drag a point, or click where the selected one belongs. Drag the image to pan, and with the right
        button or Shift to window. The wheel or two fingers zoom. The ellipse holds the true position about
        nine times in ten.
      </p>
    </Dialog>
  );
}

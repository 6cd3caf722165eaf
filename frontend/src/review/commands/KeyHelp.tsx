import { Fragment } from "react";
import { Dialog } from "../../ui/Dialog";
import { GlyphIcon, type Look } from "../landmarks/Glyph";
import type { Commands } from "./commands";

const LOOKS: [Look, string][] = [
  ["waiting", "Flagged, and not yet checked"],
  ["unchecked", "The model's point, unchecked"],
  ["checked", "Confirmed or placed by a person"],
  ["absent", "Not visible"],
];

export function KeyHelp({ commands, onClose }: { commands: Commands; onClose: () => void }) {
  const {
    next,
    previous,
    confirm,
    notVisible,
    reset,
    left,
    up,
    down,
    right,
    sign,
    zoomIn,
    zoomOut,
    fit,
    invert,
    hide,
  } = commands;
  const lines = [
    [[next, previous], "Next or previous flag; past the end, out of the viewer"],
    [[confirm], "Confirm and move on; a moved point stays moved"],
    [[left, up, down, right], "Nudge by one image pixel"],
    [[notVisible], "Mark as not visible and move on"],
    [[reset], "Back to the prediction"],
    [[sign], "Sign and open the next case"],
    [[zoomIn, zoomOut, fit], "Zoom in, zoom out, fit"],
    [[invert, hide], "Invert the image, hide the points"],
  ] as const;

  return (
    <Dialog title="Keys and signs" dismiss="Close" onDismiss={onClose}>
      <dl className="key-help">
        {lines.map(([group, meaning]) => (
          <Fragment key={meaning}>
            <dt>
              {group.map(({ keys }) => (
                <kbd key={keys}>{keys}</kbd>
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
        Drag a point to move it, drag the image to pan, and use the wheel to zoom. The number beside a point
        is its bin. Its ellipse holds the true position about nine times in ten.
      </p>
    </Dialog>
  );
}

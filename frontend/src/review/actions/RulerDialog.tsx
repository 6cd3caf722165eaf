import { useState } from "react";
import { unwrap, api } from "../../api/client";
import type { Case, Point } from "../../api/types";
import { Dialog, FormDialog } from "../../ui";
import { ofCase } from "../caseServer";
import { adviseReload, useRestart } from "./restarting";

const TITLE = "Calibrate on the ruler";
/** As the server's `imaging/spacing_rule.py` asks. */
const FEWEST_PIXELS = 20;

interface Props {
  record: Case;
  start: Point;
  end: Point;
  onClose: () => void;
}

export function RulerDialog({ record, start, end, onClose }: Props) {
  const [length, setLength] = useState("");
  const restart = useRestart();
  const pixels = Math.hypot(end.x - start.x, end.y - start.y);
  async function send() {
    const body = { revision: record.revision, start, end, millimetres: Number(length) };
    restart(await unwrap(api.PUT("/api/v1/cases/{case_id}/spacing", { ...ofCase(record.id), body })));
  }
  const widths = Math.hypot(end.x - start.x, (end.y - start.y) * record.pixel_aspect);
  const size = (side: number) => ((side * Number(length)) / widths).toFixed(0);
  if (pixels < FEWEST_PIXELS)
    return (
      <Dialog title={TITLE} dismiss="Close" onClose={onClose}>
        <p>Those two clicks are too close together. Click two marks that are far apart on the ruler.</p>
      </Dialog>
    );
  return (
    <FormDialog
      title={TITLE}
      submit="Calibrate"
      onSubmit={() => send().catch(adviseReload)}
      onClose={onClose}
    >
      <label className="field">
        Millimetres between the two marks
        <input
          name="millimetres"
          type="number"
          min="0.01"
          max="2000"
          step="any"
          required
          value={length}
          onChange={(event) => setLength(event.target.value)}
        />
      </label>
      <p className="muted">
        They are {pixels.toFixed(1)} pixels apart.{" "}
        {length &&
          `That makes the image ${size(record.width)} by ${size(record.height * record.pixel_aspect)} mm.`}
      </p>
      {record.spacing_mm && (
        <p className="muted">This replaces the present spacing ({record.spacing_mm.source}).</p>
      )}
    </FormDialog>
  );
}

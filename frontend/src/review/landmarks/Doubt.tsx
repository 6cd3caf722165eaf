import { CommandButton } from "../commands/CommandButton";
import type { Command } from "../commands/commands";
import type { Mark } from "./marks";

/** Which doubt it is, since each has its own cure. */
export function Doubt({ mark, secondOpinion }: { mark: Mark; secondOpinion: Command }) {
  const { doubt, reader_spread_mm: spread } = mark;
  if (!doubt) return null;
  if (doubt === "the model does not know")
    return (
      <p className="doubt hint">
        <b>The model does not know.</b> It needs more training data, and your decision is some.
      </p>
    );
  return (
    <p className="doubt hint">
      <b>Readers would disagree</b>
      {spread !== null && `, by about ${spread.toFixed(1)} mm from their mean`}.{" "}
      {secondOpinion.run && (
        <CommandButton command={{ ...secondOpinion, label: "Ask a second reader…" }} shows="label" />
      )}
    </p>
  );
}

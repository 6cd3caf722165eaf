import { Button } from "../ui";
import type { Command, Commands } from "./commands";

export function Toolbar({ commands }: { commands: Commands }) {
  const { undo, redo, zoomOut, zoomIn, fit, actualSize, window, invert, resetWindow, play } = commands;
  const groups = [
    [commands.previousFlag, commands.nextFlag],
    [undo, redo],
    [zoomOut, zoomIn, fit, actualSize],
    [window, invert, resetWindow],
    [commands.lines, commands.hidePoints],
    play.run ? [commands.previousFrame, play, commands.nextFrame] : [],
    [commands.calibrate],
    [commands.help],
  ];
  return (
    <div className="toolbar">
      {groups.map((group, index) => (
        <div key={index}>
          {group.map((command) => (
            <CommandButton
              key={command.label}
              command={command}
              className="quiet"
              shows={command === zoomIn || command === zoomOut ? "key" : "both"}
            />
          ))}
        </div>
      ))}
    </div>
  );
}

interface CommandButtonProps {
  command: Command;
  className?: string;
  /** A key that explains itself, such as an arrow, can stand for the label. */
  shows?: "label" | "key" | "both";
}

export function CommandButton({ command, className, shows = "label" }: CommandButtonProps) {
  const { keys, label, run, repeats, isOn } = command;
  return (
    <Button
      className={className}
      isDisabled={!run}
      onPress={run}
      repeats={repeats}
      aria-label={shows === "key" ? label : undefined}
      aria-pressed={isOn}
      title={keys && `${label} (${keys})`}
    >
      {shows === "key" ? keys : label}
      {shows === "both" && keys && <kbd aria-hidden>{keys}</kbd>}
    </Button>
  );
}

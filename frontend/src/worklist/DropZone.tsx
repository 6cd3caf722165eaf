import { type DragEvent, type ReactNode, useState } from "react";

/** A page that takes dropped files. With no `onFiles` it is a plain page. */
export function DropZone({ onFiles, children }: { onFiles?: (files: File[]) => void; children: ReactNode }) {
  const [isOver, setOver] = useState(false);

  function hover(event: DragEvent) {
    if (!onFiles || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(true);
  }

  function drop(event: DragEvent) {
    event.preventDefault();
    setOver(false);
    onFiles?.([...event.dataTransfer.files]);
  }

  return (
    <div className="page" onDragOver={hover} onDrop={drop}>
      {children}
      {isOver && (
        <div className="drop-here" onDragLeave={() => setOver(false)}>
          Drop images to upload them
        </div>
      )}
    </div>
  );
}

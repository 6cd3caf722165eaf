import { useEffect, useRef } from "react";
import { statusOf } from "./explanations";
import { GlyphIcon, lookOf } from "./Glyph";
import type { Mark } from "./marks";

interface Props {
  marks: Mark[];
  selected: Mark | undefined;
  onSelect: (mark: Mark) => void;
}

export function LandmarkList({ marks, selected, onSelect }: Props) {
  const current = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    current.current?.scrollIntoView({ block: "nearest" });
  }, [selected?.name]);

  const groups = {
    Flagged: marks.filter((mark) => mark.flagged),
    "By hand": marks.filter((mark) => !mark.predicted && !mark.flagged),
    "Not flagged": marks.filter((mark) => !mark.required),
  };
  return (
    <div className="landmarks">
      {Object.entries(groups)
        .filter(([, members]) => members.length > 0)
        .map(([heading, members]) => (
          <section key={heading} aria-label={heading}>
            <h2>
              {heading} · {members.length}
            </h2>
            {members.map((mark) => (
              <button
                key={mark.name}
                className="quiet"
                ref={mark === selected ? current : null}
                aria-current={mark === selected}
                title={`${mark.title}: ${statusOf(mark).toLowerCase()}`}
                onClick={() => onSelect(mark)}
              >
                <GlyphIcon look={lookOf(mark)} />
                <span className="title">{mark.title}</span>
                <span className="status" data-look={lookOf(mark)}>
                  {statusOf(mark)}
                </span>
              </button>
            ))}
          </section>
        ))}
    </div>
  );
}

import type { Case } from "../api/types";

const millimetres = (value: number) => Number(value.toPrecision(4));

export function CaseFacts({ record: { width, height, spacing_mm: spacing, release } }: { record: Case }) {
  return (
    <p className="facts hint">
      {spacing ? (
        <span>
          Spacing {millimetres(spacing.x)} × {millimetres(spacing.y)} mm ({spacing.source})
        </span>
      ) : (
        <span className="flag">Spacing unknown</span>
      )}
      <span>
        {width} × {height} pixels
      </span>
      {release !== null && <span>Predicted by release {release}</span>}
    </p>
  );
}

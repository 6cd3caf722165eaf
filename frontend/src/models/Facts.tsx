/** Those with no value are left out. */
export function Facts({ facts }: { facts: Record<string, string | null | undefined> }) {
  return (
    <dl>
      {Object.entries(facts).map(
        ([term, value]) =>
          value && (
            <div key={term}>
              <dt className="hint">{term}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

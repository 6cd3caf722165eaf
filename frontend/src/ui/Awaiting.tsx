import { Link } from "react-router";
import { hasStatus } from "../api/client";
import { Empty } from "./Empty";
import { sentence } from "./wording";

interface Props {
  query: { error: Error | null; refetch: () => Promise<unknown> };
  what: string;
}

/** Stands in for a query's data until it has come. */
export function Awaiting({ query: { error, refetch }, what }: Props) {
  if (!error || hasStatus(error, 401)) return <p className="empty loading">Loading…</p>;
  const action =
    hasStatus(error, 404) || hasStatus(error, 422) ? (
      <Link to="/">Go to the worklist</Link>
    ) : (
      <button onClick={() => void refetch()}>Try again</button>
    );
  return (
    <Empty title={`${what} could not be loaded`} action={action}>
      {sentence(error.message)}
    </Empty>
  );
}

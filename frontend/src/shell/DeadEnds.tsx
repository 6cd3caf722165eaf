import { Link } from "react-router";
import { EmptyState } from "../ui";
import { Shell } from "./Shell";

export function NotFound() {
  return (
    <Shell>
      <EmptyState title="There is no such page">
        Check the address, or <Link to="/">go to the worklist</Link>.
      </EmptyState>
    </Shell>
  );
}

export function Crashed() {
  return (
    <EmptyState title="This page has failed">
      What was saved is safe. Reload the page, or <a href="/">go to the worklist</a>.
    </EmptyState>
  );
}

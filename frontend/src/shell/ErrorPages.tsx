import type { ReactNode } from "react";
import { Link } from "react-router";
import { useUser } from "../accounts/user";
import { EmptyState } from "../ui";
import { Shell } from "./Shell";

export function NotFound() {
  return (
    <Shell>
      <EmptyState isWholePage title="There is no such page">
        Check the address, or <Link to="/">go to the worklist</Link>.
      </EmptyState>
    </Shell>
  );
}

export function Crashed() {
  return (
    <EmptyState isWholePage title="This page has failed">
      What was saved is safe. Reload the page, or <a href="/">go to the worklist</a>.
    </EmptyState>
  );
}

export function AdminsOnly({ children }: { children: ReactNode }) {
  if (useUser().role === "admin") return children;
  return (
    <EmptyState isWholePage title="This page is for admins">
      Ask one of them, or <Link to="/">go to the worklist</Link>.
    </EmptyState>
  );
}

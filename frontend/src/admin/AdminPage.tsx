import type { ReactNode } from "react";
import { Link, NavLink, Outlet } from "react-router";
import { useUser } from "../accounts/user";
import { Shell } from "../shell/Shell";
import { EmptyState } from "../ui";
import "./admin.css";

const SECTIONS = {
  projects: "Projects",
  people: "People",
  tokens: "Tokens",
  patients: "Patients",
  audit: "Audit trail",
};

/** What holds for the whole installation. A project's own admin pages are beside its worklist. */
export function AdminPage() {
  const user = useUser();
  return (
    <Shell>
      <AdminsOnly>
        <div className="page">
          <title>Administration · Trigpoint</title>
          <h1>Administration</h1>
          <nav className="tabs" aria-label="Sections">
            {Object.entries(SECTIONS).map(([path, label]) => (
              <NavLink key={path} to={`/admin/${path}`}>
                {label}
              </NavLink>
            ))}
          </nav>
          <Outlet context={user} />
        </div>
      </AdminsOnly>
    </Shell>
  );
}

export function AdminsOnly({ children }: { children: ReactNode }) {
  if (useUser().role === "admin") return children;
  return (
    <EmptyState title="This page is for admins">
      Ask one of them, or <Link to="/">go to the worklist</Link>.
    </EmptyState>
  );
}

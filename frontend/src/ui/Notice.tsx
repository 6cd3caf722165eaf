/** What a page shows in place of, or beside, its content: notices, empty states, loading and its failures. */

import type { ReactNode } from "react";
import { Link } from "react-router";
import { hasStatus } from "../api/client";
import { Button } from "./Button";
import { TextField } from "./Fields";
import { toSentence } from "./format";

export function Notice({ tone, children }: { tone?: "warning" | "error"; children: ReactNode }) {
  return (
    <div className="notice" data-tone={tone} role={tone === "error" ? "alert" : undefined}>
      {children}
    </div>
  );
}

export function ErrorNotice({ error }: { error: Error | null }) {
  return error && <Notice tone="error">{toSentence(error.message)}</Notice>;
}

export function Warnings({ texts }: { texts: string[] }) {
  return texts.map((text) => (
    <Notice key={text} tone="warning">
      {text}
    </Notice>
  ));
}

export function SecretNotice({ what, secret }: { what: string; secret: string }) {
  return (
    <Notice tone="warning">
      <TextField
        label={`Copy the new ${what} now. It cannot be shown again.`}
        isReadOnly
        value={secret}
        onFocus={({ target }) => target.select()}
      />
    </Notice>
  );
}

interface EmptyProps {
  title: string;
  /** Whether it is all that the page shows. Its title is then the page's main heading. */
  isWholePage?: boolean;
  action?: ReactNode;
  children: ReactNode;
}

/** Stands where there is nothing to show. The children say what to do next. */
export function EmptyState({ title, isWholePage, action, children }: EmptyProps) {
  return (
    <div className="empty">
      {isWholePage ? <h1>{title}</h1> : <h2>{title}</h2>}
      <p>{children}</p>
      {action}
    </div>
  );
}

interface LoadingProps {
  query: { error: Error | null; refetch: () => Promise<unknown> };
  what: string;
}

/** Stands in for a query's data until it has come, or says why it has not. */
export function Loading({ query: { error, refetch }, what }: LoadingProps) {
  if (!error || hasStatus(error, 401)) return <p className="empty loading">Loading…</p>;
  const action =
    hasStatus(error, 404) || hasStatus(error, 422) ? (
      <Link to="/">Go to the worklist</Link>
    ) : (
      <Button onPress={() => refetch()}>Try again</Button>
    );
  return (
    <EmptyState title={`${what} could not be loaded`} action={action}>
      {toSentence(error.message)}
    </EmptyState>
  );
}

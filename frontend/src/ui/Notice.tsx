import type { ReactNode } from "react";
import { sentence } from "./wording";

export function Notice({ tone, children }: { tone?: "warning" | "error"; children: ReactNode }) {
  return (
    <div className="notice" data-tone={tone} role={tone === "error" ? "alert" : undefined}>
      {children}
    </div>
  );
}

export function ErrorNotice({ error }: { error: Error | null }) {
  return error && <Notice tone="error">{sentence(error.message)}</Notice>;
}

export function ShownOnce({ what, secret }: { what: string; secret: string }) {
  return (
    <Notice tone="warning">
      <label className="field">
        Copy the new {what} now. It cannot be shown again.
        <input readOnly value={secret} onFocus={(event) => event.target.select()} />
      </label>
    </Notice>
  );
}

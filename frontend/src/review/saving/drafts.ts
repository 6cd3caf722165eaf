import type { Case, Decision, User } from "../../api/types";

/** Work that the server has not acknowledged. It holds points and no patient's name, so it may lie on disk. */
export interface Draft {
  revision: number;
  unsaved: Decision[];
  /** The request that is out, or whose answer never came. */
  sent: Decision[];
}

export interface Shelf {
  read: () => Draft | null;
  /** False where the browser refuses to store it. */
  write: (draft: Draft | null) => boolean;
}

const prefixOf = ({ name }: User) => `draft/${encodeURIComponent(name)}/`;

/** One a person and case. The time tells this case from one with the same id on a server set up anew. */
export function shelfOf(user: User, { id, created_at }: Case): Shelf {
  const key = `${prefixOf(user)}${id}`;
  return {
    read: () =>
      unlessRefused(null, () => {
        const kept = JSON.parse(localStorage.getItem(key) ?? "null") as
          (Draft & { created_at: string }) | null;
        if (kept?.created_at === created_at) return kept;
        localStorage.removeItem(key);
        return null;
      }),
    write: (draft) =>
      unlessRefused(false, () => {
        if (draft) localStorage.setItem(key, JSON.stringify({ ...draft, created_at }));
        else localStorage.removeItem(key);
        return true;
      }),
  };
}

export function casesWithDrafts(user: User): number[] {
  const prefix = prefixOf(user);
  const keys = unlessRefused([], () => Object.keys(localStorage)).filter((key) => key.startsWith(prefix));
  return keys.map((key) => Number(key.slice(prefix.length)));
}

/** A browser's storage may be full, or shut off by policy. */
export function unlessRefused<Result>(otherwise: Result, attempt: () => Result): Result {
  try {
    return attempt();
  } catch {
    return otherwise;
  }
}

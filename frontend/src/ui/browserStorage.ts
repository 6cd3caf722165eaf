/** Wraps one of the browser's storages, which throw when they are full or shut off by policy. */
function guardStorage(open: () => Storage) {
  function attempt<Result>(action: (storage: Storage) => Result): Result | null {
    try {
      return action(open());
    } catch {
      return null;
    }
  }
  return {
    keys: () => attempt(Object.keys) ?? [],
    read: (key: string) => attempt((storage) => storage.getItem(key)),
    readJson: (key: string) => attempt((storage): unknown => JSON.parse(storage.getItem(key) ?? "null")),
    /** Null removes the item. Returns false if the browser refuses. */
    write: (key: string, text: string | null) =>
      attempt((storage) => {
        if (text === null) storage.removeItem(key);
        else storage.setItem(key, text);
        return true;
      }) ?? false,
  };
}

/** Is cleared when the tab closes, so it may hold text that names a patient. */
export const tabStorage = guardStorage(() => sessionStorage);

/** Stays on the disk, so it must never hold a patient's name. */
export const diskStorage = guardStorage(() => localStorage);

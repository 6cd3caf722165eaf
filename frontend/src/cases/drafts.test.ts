import { beforeEach, expect, test, vi } from "vitest";
import type { User } from "../api/types";
import { listCasesWithDrafts, type Draft, DraftStorage } from "./drafts";

const user = { name: "a/b" } as User;
const record = { id: 1, created_at: "2024-01-31" };
const draft = (x: number): Draft => ({
  revision: 1,
  unsaved: [{ name: "sella", status: "moved", x, y: 0 }],
  sent: [],
});

/** Like a real storage, it lists its items as its own keys. */
class FakeStorage {
  getItem(key: string) {
    return (Reflect.get(this, key) as string | undefined) ?? null;
  }
  setItem(key: string, value: string) {
    Reflect.set(this, key, value);
  }
  removeItem(key: string) {
    Reflect.deleteProperty(this, key);
  }
}

beforeEach(() => void vi.stubGlobal("localStorage", new FakeStorage()));

test("a tab adopts the draft of another tab only once that tab has closed", () => {
  const [first, second] = [new DraftStorage(user, record), new DraftStorage(user, record)];
  first.write(draft(1));
  second.write(draft(2));
  second.write(null);
  expect(second.adopt()).toBeNull();
  first.abandon();
  expect(second.adopt()).toMatchObject(draft(1));
  expect([second.adopt(), listCasesWithDrafts(user)]).toEqual([null, [1]]);
});

test("a new page adopts, in turn, the drafts of tabs that crashed", () => {
  for (const x of [1, 2]) new DraftStorage(user, record).write(draft(x));
  new DraftStorage(user, { ...record, id: 12 }).write(draft(3));
  const page = new DraftStorage(user, record);
  expect([page.adopt(), page.adopt(), page.adopt()]).toMatchObject([draft(1), draft(2), null]);
});

test("a draft with no page in its key is adopted, unless its case was on another server", () => {
  const leave = (created_at: string) =>
    localStorage.setItem("draft/a%2Fb/1", JSON.stringify({ ...draft(1), created_at }));
  leave("2020-01-01");
  expect([new DraftStorage(user, record).adopt(), listCasesWithDrafts(user)]).toEqual([null, []]);
  leave(record.created_at);
  expect(new DraftStorage(user, record).adopt()).toMatchObject(draft(1));
});

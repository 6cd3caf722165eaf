import { expect, test, vi } from "vitest";
import { ApiError } from "../../api/client";
import type { Case, Decision, Landmark } from "../../api/types";
import type { Draft } from "./drafts";
import { type CaseServer, SaveQueue } from "./SaveQueue";

const at = (revision: number, ...landmarks: Partial<Landmark>[]) =>
  ({ revision, state: "open", landmarks }) as Case;
const sella = (x: number) => ({ name: "sella", status: "moved", x, y: 0 }) satisfies Decision;
const settled = () => new Promise((resolve) => setTimeout(resolve));

function opened(record = at(1), draft: Draft | null = null) {
  const server = { read: vi.fn<CaseServer["read"]>(), write: vi.fn<CaseServer["write"]>() };
  let text = JSON.stringify(draft);
  const shelf = {
    read: () => JSON.parse(text) as Draft | null,
    write: (draft: Draft | null) => Boolean((text = JSON.stringify(draft))),
  };
  return { ...server, shelf, queue: new SaveQueue(record, server, shelf) };
}

test("changes made during a save follow it, with its revision", async () => {
  const { queue, write } = opened();
  write.mockResolvedValueOnce(at(2)).mockResolvedValueOnce({ ...at(3), state: "signed" });
  for (const x of [1, 2, 3]) queue.decide(sella(x));
  queue.sign();
  await settled();
  expect(write.mock.calls.flat()).toEqual([
    { revision: 1, landmarks: [sella(1)], sign: false },
    { revision: 2, landmarks: [sella(3)], sign: true },
  ]);
  expect(queue.snapshot()).toMatchObject({ unsaved: [], progress: { is: "saved" } });
});

test("signing a second opinion does not go on to sign the case, which stays open", async () => {
  const { queue, write } = opened({ ...at(1), blind: true });
  write.mockResolvedValue({ ...at(2), blind: false });
  queue.sign();
  await settled();
  expect([write.mock.calls.length, queue.isSigned()]).toEqual([1, true]);
});

test("a failed save keeps the work, and trying again does not sign", async () => {
  const { queue, write } = opened();
  write.mockRejectedValueOnce(new ApiError(null, "unreachable")).mockResolvedValueOnce(at(2));
  queue.decide(sella(1));
  queue.sign();
  await settled();
  expect(queue.snapshot()).toMatchObject({ unsaved: [sella(1)], progress: { is: "failed" } });
  queue.retry();
  expect(write).toHaveBeenLastCalledWith({ revision: 1, landmarks: [sella(1)], sign: false });
});

test("a save that arrived but lost its answer is no conflict", async () => {
  const { queue, read, write } = opened();
  write.mockRejectedValueOnce(new ApiError(409, "stale"));
  read.mockResolvedValue(at(2, sella(1)));
  queue.decide(sella(1));
  await settled();
  expect(queue.snapshot()).toMatchObject({ saved: at(2, sella(1)), unsaved: [], progress: { is: "saved" } });
});

test("a confirmation kept over a new prediction stays where the person saw it", async () => {
  const { queue, read, write } = opened();
  const theirs = at(2, { name: "sella", status: "unchecked", x: 9, y: 0, predicted: { x: 9, y: 0 } });
  write.mockRejectedValueOnce(new ApiError(409, "stale")).mockResolvedValueOnce(at(3));
  read.mockResolvedValue(theirs);
  queue.decide({ ...sella(1), status: "confirmed" });
  await settled();
  expect(queue.snapshot().progress).toEqual({ is: "conflict", theirs });
  queue.keepMine(theirs);
  expect(write).toHaveBeenLastCalledWith({ revision: 2, landmarks: [sella(1)], sign: false });
});

test("a tab closed during a save is taken up again, whether or not that save arrived", async () => {
  const closed = opened();
  closed.write.mockReturnValue(new Promise(() => undefined));
  closed.queue.decide(sella(1));
  closed.queue.decide(sella(2));

  for (const hasArrived of [true, false]) {
    const afterFirst = at(2, sella(1));
    const { queue, read, write, shelf } = opened(hasArrived ? afterFirst : at(1), closed.shelf.read());
    if (hasArrived) write.mockRejectedValueOnce(new ApiError(409, "stale"));
    else write.mockResolvedValueOnce(afterFirst);
    write.mockResolvedValueOnce(at(3, sella(2)));
    read.mockResolvedValue(afterFirst);
    queue.retry();
    await settled();
    expect(write).toHaveBeenLastCalledWith({ revision: 2, landmarks: [sella(2)], sign: false });
    expect([queue.snapshot().progress.is, shelf.read()]).toEqual(["saved", null]);
  }
});

test("an old draft never overwrites what was saved since", async () => {
  const theirs = at(5, sella(9));
  const { queue, read, write, shelf } = opened(theirs, { revision: 1, unsaved: [sella(1)], sent: [] });
  write.mockRejectedValue(new ApiError(409, "stale"));
  read.mockResolvedValue(theirs);
  queue.retry();
  await settled();
  queue.retry();
  expect(write.mock.calls.map(([{ revision }]) => revision)).toEqual([1]);
  expect([queue.snapshot().progress.is, shelf.read()?.unsaved]).toEqual(["conflict", [sella(1)]]);
});

test("a signature is not carried over to points that the signer has not seen", async () => {
  const { queue, read, write } = opened();
  write.mockRejectedValueOnce(new ApiError(409, "stale"));
  read.mockResolvedValue(at(2, sella(1), { ...sella(7), name: "nasion" }));
  queue.decide(sella(1));
  queue.sign();
  await settled();
  expect(write).toHaveBeenCalledOnce();
});

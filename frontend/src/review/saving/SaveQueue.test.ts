import { expect, test, vi } from "vitest";
import { ApiError } from "../../api/client";
import type { Case, Decision, Landmark } from "../../api/types";
import { type CaseServer, SaveQueue } from "./SaveQueue";

const at = (revision: number, ...landmarks: Partial<Landmark>[]) =>
  ({ revision, state: "open", landmarks }) as Case;
const sella = (x: number) => ({ name: "sella", status: "moved", x, y: 0 }) satisfies Decision;
const settled = () => new Promise((resolve) => setTimeout(resolve));

function opened() {
  const server = { read: vi.fn<CaseServer["read"]>(), write: vi.fn<CaseServer["write"]>() };
  return { ...server, queue: new SaveQueue(at(1), server) };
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

test("a failed save keeps the work, and trying again does not sign", async () => {
  const { queue, write } = opened();
  write.mockRejectedValueOnce(new ApiError(null, "unreachable")).mockResolvedValueOnce(at(2));
  queue.decide(sella(1));
  queue.sign();
  await settled();
  expect(queue.snapshot()).toMatchObject({ unsaved: [sella(1)], progress: { is: "failed" } });
  queue.save();
  expect(write).toHaveBeenLastCalledWith({ revision: 1, landmarks: [sella(1)], sign: false });
});

test("a save that arrived but lost its answer is no conflict", async () => {
  const { queue, read, write } = opened();
  write.mockRejectedValueOnce(new ApiError(409, "stale"));
  read.mockResolvedValue(at(2, sella(1)));
  queue.decide(sella(1));
  await settled();
  expect(queue.snapshot()).toEqual({ saved: at(2, sella(1)), unsaved: [], progress: { is: "saved" } });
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

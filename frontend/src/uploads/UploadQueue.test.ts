import { expect, test, vi } from "vitest";
import { type uploadFile, UploadQueue } from "./UploadQueue";

const files = (...names: string[]) => names.map((name) => new File(["1234"], name));
const settled = () => new Promise((resolve) => setTimeout(resolve));

function startUploads(...names: string[]) {
  const send = vi.fn<typeof uploadFile>((_, { name }) =>
    Promise.resolve([{ name, result: "stored", case_ids: [], reason: null }]),
  );
  const queue = new UploadQueue(send);
  queue.add("ceph", files(...names), 0.1);
  return { send, queue };
}

test("files that are added meanwhile follow, each with its own project and spacing", async () => {
  const { send, queue } = startUploads("a", "b");
  queue.add("hips", files("c"));
  await settled();
  expect(send.mock.calls.map(([slug, { name }, spacing]) => [slug, name, spacing])).toEqual([
    ["ceph", "a", 0.1],
    ["ceph", "b", 0.1],
    ["hips", "c", undefined],
  ]);
  expect(queue.snapshot()).toMatchObject({ waiting: [], progress: 1 });
});

test("after a stop nothing more is sent, and every file is acpluralise for", async () => {
  const { send, queue } = startUploads("a", "b", "c");
  queue.stop();
  await settled();
  expect(send).toHaveBeenCalledOnce();
  expect(queue.snapshot().results.map(({ name, result }) => `${name} ${result}`)).toEqual([
    "a not_sent",
    "b not_sent",
    "c not_sent",
  ]);
});

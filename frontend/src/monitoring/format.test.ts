import { expect, test } from "vitest";
import { formatSeconds, formatShare } from "./format";

test.each([
  [0, "0%"],
  [1.4e-31, "under 0.01%"],
  [0.0001, "0.01%"],
  [1 / 19, "5.3%"],
  [14 / 19, "73.7%"],
  [1, "100%"],
])("a share of %d reads %s", (share, text) => {
  expect(formatShare(share)).toBe(text);
});

test("the ticks of a short axis of seconds differ", () => {
  expect([0, 0.25, 0.5, 1, 31.4].map(formatSeconds)).toEqual(["0 s", "0.25 s", "0.5 s", "1 s", "31 s"]);
});

import { expect, test } from "vitest";
import { Levels } from "./Levels";
import { AS_SENT, greyTable, type Shading } from "./shading";

const greys = (shading: Shading, ...levels: number[]) =>
  levels.map((level) => (greyTable({ black: 1000, white: 3000 }, shading)[level] ?? NaN) & 0xff);

test("the file's own window runs from black to white", () => {
  expect(greys(AS_SENT, 0, 1000, 1400, 3000, 65535)).toEqual([0, 0, 51, 255, 255]);
  expect(greys({ ...AS_SENT, isInverted: true }, 0, 1400)).toEqual([255, 204]);
});

test("a narrow window tells neighbouring levels apart, even outside the file's window", () => {
  const fiveLevelsFrom5000 = { centre: 2.00125, width: 5 / 2000, isInverted: false };
  expect(greys(fiveLevelsFrom5000, 5000, 5001, 5002, 5005)).toEqual([0, 51, 102, 255]);
});

test("halving averages blocks, and repeats an odd edge", () => {
  const half = new Levels(Uint16Array.of(0, 4, 65535, 8, 12, 65535, 20, 40, 7), 3, 3, 0, 1).halved(1);
  expect([half.width, half.height, ...half.values]).toEqual([2, 2, 6, 65535, 30, 7]);
});

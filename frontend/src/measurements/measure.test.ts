import { expect, test } from "vitest";
import type { Measurement, Operation } from "../api/types";
import { measure } from "./measure";

const facing = { back: ["porion"], front: ["orbitale"] };
const lines: [[string, string], [string, string]] = [
  ["lower", "upper"],
  ["porion", "orbitale"],
];
const of = (value: Operation): Measurement => ({
  name: "",
  title: "",
  value,
  normal: [1, 4],
  normal_source: null,
});
const [overjet, overbite] = [of({ along: lines }), of({ across: lines })];
const tenth = { spacing_mm: { x: 0.1, y: 0.1, source: "" }, pixel_aspect: 1, length_caveat: null };

/** The Frankfort plane runs along (4, 3). The upper incisor lies 30 pixels along it, and 20 below. */
const face = (side = 1, aspect = 1) =>
  new Map(
    Object.entries({
      porion: [0, 0],
      orbitale: [400, 300],
      lower: [500, 900],
      upper: [512, 934],
    } as const).map(([name, [x, y]]) => [name, { x: side * x, y: y / aspect }]),
  );

test.each([1, -1])("overjet and overbite follow the plane, facing %d", (side) => {
  const [along, across] = [overjet, overbite].map((each) => measure(each, facing, face(side), tenth));
  expect(along?.value).toBeCloseTo(3);
  expect(across?.value).toBeCloseTo(2);
  expect([along?.class, across?.class]).toEqual(["normal", "normal"]);
});

test("a plane of no length gives no value", () => {
  expect(measure(overjet, facing, face().set("orbitale", { x: 0, y: 0 }), tenth)).toBeNull();
});

test("with no spacing, the aspect shapes the pixels", () => {
  const measured = measure(overbite, facing, face(1, 2), { ...tenth, spacing_mm: null, pixel_aspect: 2 });
  expect(measured?.value).toBeCloseTo(20);
  expect(measured).toMatchObject({ unit: "px", class: null });
});

test("magnification takes the class from lengths alone, and a guess from any value", () => {
  const [magnified, angle] = [{ ...tenth, length_caveat: "magnified" } as const, of({ angle: lines })];
  expect(measure(overjet, facing, face(), magnified)).toMatchObject({ class: null, caveat: "magnified" });
  expect(measure(angle, facing, face(), magnified)).toMatchObject({ class: "above", caveat: null });
  expect(measure(angle, facing, face(), tenth, true)).toMatchObject({
    class: null,
    caveat: "unfamiliar image",
  });
});

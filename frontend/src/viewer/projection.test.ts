import { expect, test } from "vitest";
import { clampToImage, fitView, Projection, roundLength } from "./projection";

const image = { width: 200, height: 50, pixel_aspect: 2 };
const viewer = { width: 800, height: 600 };
const whole = new Projection(image, viewer, fitView(image));

test("an image of 20 by 10 mm is fitted twice as wide as high, out to its pixels' edges", () => {
  expect(whole.toScreen({ x: -0.5, y: -0.5 })).toEqual({ x: 0, y: 100 });
  expect(whole.toImage({ x: 800, y: 500 })).toEqual({ x: 199.5, y: 49.5 });
});

test.each([2, 1000])("zooming by %d keeps the anchor in its place", (factor) => {
  const anchor = { x: 30, y: 40 };
  const zoomed = new Projection(image, viewer, whole.zoomed(factor, anchor));
  expect(zoomed.scale.x).toBeGreaterThan(whole.scale.x);
  expect(zoomed.toScreen(anchor)).toEqual(whole.toScreen(anchor));
});

test("a point stops at the image's edge", () => {
  expect(clampToImage({ x: -9, y: 99 }, image)).toEqual({ x: -0.5, y: 49.5 });
});

test("a scale bar is 1, 2 or 5 times a power of ten", () => {
  expect([0.049, 1, 7.3, 19.9, 20, 640].map(roundLength)).toEqual([0.02, 1, 5, 10, 20, 500]);
});

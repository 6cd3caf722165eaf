import { assert, expect, test } from "vitest";
import { regionEllipse } from "./landmarks";

test.each([0, 1, 2, 4])("the ellipse lies on the region's edge, at %d radians", (turn) => {
  const [cov_xx, cov_xy, cov_yy, scale] = [4, -3, 9, 4.6];
  const ellipse = regionEllipse({ cov_xx, cov_xy, cov_yy, scale });
  assert(ellipse);
  const [along, across, angle] = [
    ellipse.rx * Math.cos(turn),
    ellipse.ry * Math.sin(turn),
    (ellipse.angle * Math.PI) / 180,
  ];
  const x = along * Math.cos(angle) - across * Math.sin(angle);
  const y = along * Math.sin(angle) + across * Math.cos(angle);
  expect(
    (cov_yy * x * x - 2 * cov_xy * x * y + cov_xx * y * y) / (cov_xx * cov_yy - cov_xy ** 2),
  ).toBeCloseTo(scale);
});

test("an uncalibrated region has no ellipse", () => {
  expect(regionEllipse({ cov_xx: 1, cov_xy: 0, cov_yy: 1, scale: null })).toBeNull();
});

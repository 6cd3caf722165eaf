/**
 * Computes a protocol's measurements in the page, so that the values follow a dragged point.
 * The Python library computes the same values, and tests/measurement_cases.json holds the two to each other.
 */
import type { Case, Caveat, Class, Measurement, Operation, Point, Protocol, Unit } from "../api/types";

export type Points = ReadonlyMap<string, Point>;
type Line = [string, string];
type Scale = Pick<Case, "spacing_mm" | "pixel_aspect" | "length_caveat">;

export interface Measured {
  value: number;
  unit: Unit;
  class: Class | null;
  /** Why the value cannot be compared with a norm. It then has no class. */
  caveat: Caveat | null;
}

/**
 * Returns null if a landmark is missing, or if the geometry gives no value.
 * `isUnfamiliar` says that the value uses an unchecked point on an image unlike the model's training images.
 */
export function measure(
  { value: operation, normal }: Measurement,
  facing: Protocol["facing"],
  points: Points,
  scale: Scale,
  isUnfamiliar = false,
): Measured | null {
  const pixel = scale.spacing_mm ?? { x: 1, y: scale.pixel_aspect };
  const value = evaluate(operation, points, pixel, facingSign(facing, points));
  if (Number.isNaN(value)) return null;
  const unit = unitOf(operation);
  const caveat = isUnfamiliar ? "unfamiliar image" : unit === "mm" ? scale.length_caveat : null;
  if (unit === "mm" && !scale.spacing_mm) return { value, unit: "px", class: null, caveat };
  return { value, unit, class: normal && !caveat ? classify(value, normal) : null, caveat };
}

/** NaN stands for "no value" and passes through every operation. */
function evaluate(operation: Operation, points: Points, pixel: Point, forward: number): number {
  function vector([from, to]: Line): Point {
    const [start, end] = [points.get(from), points.get(to)];
    if (!start || !end) return { x: NaN, y: NaN };
    return { x: (end.x - start.x) * pixel.x, y: (end.y - start.y) * pixel.y };
  }
  function products(a: Point, b: Point) {
    return { dot: a.x * b.x + a.y * b.y, cross: a.x * b.y - a.y * b.x };
  }
  function signedAngle([first, second]: [Line, Line]): number {
    const { dot, cross } = products(vector(first), vector(second));
    return dot === 0 && cross === 0 ? NaN : (Math.atan2(cross, dot) * 180) / Math.PI;
  }
  const length = ({ x, y }: Point) => Math.hypot(x, y);
  function project([line, reference]: [Line, Line]) {
    const direction = vector(reference);
    const { dot, cross } = products(direction, vector(line));
    return { along: dot / length(direction), across: cross / length(direction) };
  }

  if ("distance" in operation) return length(vector(operation.distance));
  if ("signed_distance" in operation) {
    const line = vector(operation.signed_distance);
    return length(line) * (line.x === 0 ? Math.abs(forward) : Math.sign(line.x) * forward);
  }
  if ("along" in operation) return project(operation.along).along;
  if ("across" in operation) return project(operation.across).across * forward;
  if ("angle" in operation) return Math.abs(signedAngle(operation.angle));
  if ("signed_angle" in operation) {
    const angle = signedAngle(operation.signed_angle) * forward;
    // A half turn has no direction to mirror.
    return angle === -180 ? 180 : angle;
  }
  const values = operandsOf(operation).map((each) => evaluate(each, points, pixel, forward));
  if ("sum" in operation) return values.reduce((sum, each) => sum + each);
  const [first = NaN, second = NaN] = values;
  if ("difference" in operation) return first - second;
  return second === 0 ? NaN : first / second;
}

/** Returns 1 if the patient faces right, -1 if left, and NaN if the points do not tell. */
function facingSign(facing: Protocol["facing"], points: Points): number {
  function mean(names: string[]) {
    const placed = names.flatMap((name) => points.get(name)?.x ?? []);
    return placed.reduce((sum, x) => sum + x, 0) / placed.length;
  }
  const ahead = facing ? mean(facing.front) - mean(facing.back) : NaN;
  return ahead === 0 ? 1 : Math.sign(ahead);
}

function classify(value: number, [low, high]: [number, number]): Class {
  // 20 pixels of 0.1 mm must lie on a bound of 2 mm, and not a rounding error beside it.
  const rounded = Number(value.toFixed(9));
  return rounded < low ? "below" : rounded > high ? "above" : "normal";
}

function operandsOf(operation: Operation): Operation[] {
  if ("sum" in operation) return operation.sum;
  if ("difference" in operation) return operation.difference;
  return "ratio" in operation ? operation.ratio : [];
}

function unitOf(operation: Operation): Unit {
  if ("ratio" in operation) return "ratio";
  const [first] = operandsOf(operation);
  if (first) return unitOf(first);
  return "angle" in operation || "signed_angle" in operation ? "deg" : "mm";
}

export function linesOf(operation: Operation): Line[] {
  if ("distance" in operation) return [operation.distance];
  if ("signed_distance" in operation) return [operation.signed_distance];
  if ("along" in operation) return operation.along;
  if ("across" in operation) return operation.across;
  if ("angle" in operation) return operation.angle;
  if ("signed_angle" in operation) return operation.signed_angle;
  return operandsOf(operation).flatMap(linesOf);
}

export const usesLandmark = ({ value }: Measurement, landmark: string | undefined) =>
  linesOf(value).some((line) => line.some((name) => name === landmark));

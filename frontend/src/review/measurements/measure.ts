/** The server's `protocols/measuring.py`, so that values follow a drag. The browser tests compare the two. */
import type { Case, Class, Measurement, Operation, Point, Protocol, Unit } from "../../api/types";

export type Points = ReadonlyMap<string, Point>;
export type Line = [string, string];
export type Spacing = Case["spacing_mm"];

export interface Measured {
  value: number;
  unit: Unit;
  class: Class | null;
}

/** Null where a landmark is missing, or an angle's line has no length. */
export function measure(
  { value: operation, normal }: Measurement,
  facing: Protocol["facing"],
  points: Points,
  spacing: Spacing,
): Measured | null {
  const value = evaluate(operation, points, spacing, forwardOf(facing, points));
  if (Number.isNaN(value)) return null;
  const unit = unitOf(operation);
  if (unit === "mm" && !spacing) return { value, unit: "px", class: null };
  return { value, unit, class: normal ? classOf(value, normal) : null };
}

/** NaN stands for "no value" and passes through every operation. */
function evaluate(operation: Operation, points: Points, spacing: Spacing, forward: number): number {
  function vector([from, to]: Line): Point {
    const [start, end] = [points.get(from), points.get(to)];
    if (!start || !end) return { x: NaN, y: NaN };
    return { x: (end.x - start.x) * (spacing?.x ?? 1), y: (end.y - start.y) * (spacing?.y ?? 1) };
  }
  function turn([first, second]: [Line, Line]): number {
    const [a, b] = [vector(first), vector(second)];
    const [dot, cross] = [a.x * b.x + a.y * b.y, a.x * b.y - a.y * b.x];
    return dot === 0 && cross === 0 ? NaN : (Math.atan2(cross, dot) * 180) / Math.PI;
  }
  const length = ({ x, y }: Point) => Math.hypot(x, y);

  if ("distance" in operation) return length(vector(operation.distance));
  if ("signed_distance" in operation) {
    const line = vector(operation.signed_distance);
    return length(line) * (line.x === 0 ? Math.abs(forward) : Math.sign(line.x) * forward);
  }
  if ("angle" in operation) return Math.abs(turn(operation.angle));
  if ("signed_angle" in operation) {
    const angle = turn(operation.signed_angle) * forward;
    return angle === -180 ? 180 : angle;
  }
  const values = operandsOf(operation).map((each) => evaluate(each, points, spacing, forward));
  if ("sum" in operation) return values.reduce((sum, each) => sum + each);
  const [first = NaN, second = NaN] = values;
  if ("difference" in operation) return first - second;
  return second === 0 ? NaN : first / second;
}

/** 1 where the patient faces right, -1 where left, and NaN where the points do not tell. */
function forwardOf(facing: Protocol["facing"], points: Points): number {
  function mean(names: string[]) {
    const placed = names.flatMap((name) => points.get(name)?.x ?? []);
    return placed.reduce((sum, x) => sum + x, 0) / placed.length;
  }
  const ahead = facing ? mean(facing.front) - mean(facing.back) : NaN;
  return ahead === 0 ? 1 : Math.sign(ahead);
}

function classOf(value: number, [low, high]: [number, number]): Class {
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
  if ("angle" in operation) return operation.angle;
  if ("signed_angle" in operation) return operation.signed_angle;
  return operandsOf(operation).flatMap(linesOf);
}

export const uses = ({ value }: Measurement, landmark: string | undefined) =>
  linesOf(value).some((line) => line.some((name) => name === landmark));

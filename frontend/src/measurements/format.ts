import type { Caveat, Class, Measurement, Unit } from "../api/types";
import type { Interval } from "./intervals";

const UNIT_SYMBOLS: Record<Unit, string> = { deg: "°", mm: " mm", px: " px", ratio: "" };

export const CLASS_LABELS: Record<Class, string> = { below: "Below", normal: "Normal", above: "Above" };

/** A caveat is shown in place of the class. */
export const CAVEAT_LABELS: Record<Caveat, string> = {
  "unfamiliar image": "No class until its points are checked",
  "implausible scale": "No class: the scale is implausible",
  magnified: "No class: magnified",
};

/** Uses a true minus sign, and never writes a negative zero. */
const formatNumber = (value: number, places: number) =>
  value
    .toFixed(places)
    .replace(/^-(?=[0.]+$)/, "")
    .replace("-", "−");

export const formatValue = (value: number, unit: Unit) =>
  formatNumber(value, unit === "ratio" ? 3 : 2) + UNIT_SYMBOLS[unit];

export const formatMargin = ({ low, high }: Pick<Interval, "low" | "high">, unit: Unit) =>
  `± ${formatNumber((high - low) / 2, unit === "ratio" ? 3 : 1)}`;

export const formatNormalRange = ({ normal }: Measurement) => (normal ? `${normal[0]} to ${normal[1]}` : "");

/** Never writes 0% or 100%, because the tails are the least certain part of the estimate. */
export const formatChance = (chance: number) =>
  chance < 0.01 ? "<1%" : chance > 0.99 ? ">99%" : `${Math.round(100 * chance)}%`;

import { expect, test } from "vitest";
import type { Summary } from "../api/types";
import { summaryRows } from "./figures";

test("the main figures count at the protocol's tolerance, and at twice that", () => {
  const within: Summary["within"] = { "2": 0.1, "4": 0.3, "5": 0.5, "10": 0.8 };
  const summary = {
    points: 50,
    gross_error: 10,
    gross_errors: 10,
    gross_errors_flagged: 7,
    within,
  } as Summary;

  expect(Object.fromEntries(summaryRows(10).map(([label, cell]) => [label, cell(summary)]))).toMatchObject({
    "Within 5 mm": "50.0%",
    "Within 10 mm": "80.0%",
    "Errors over 10 mm that were flagged": "7 of 10",
  });
});

import { expect, test } from "vitest";
import { pathAfterLogin } from "./redirects";

test("a page of this site is kept, with its query", () => {
  expect(pathAfterLogin("/projects/ceph?state=signed")).toBe("/projects/ceph?state=signed");
});

test.each([null, "", "https://example.org", "//example.org", "/\\example.org", "/\t/example.org"])(
  "%j leads to the first page",
  (next) => {
    expect(pathAfterLogin(next)).toBe("/");
  },
);

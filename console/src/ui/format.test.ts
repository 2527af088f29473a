import { expect, test } from "vitest";
import { dateTime, percent } from "./format";

test.each([
  [0, 250, "0%"],
  [1, 3, "33%"],
  [249, 250, "99.6%"],
  [999_999, 1_000_000, "99.9999%"],
  [1, 1_000_000_000, "0.0000001%"],
  [250, 250, "100%"],
])("%i of %i is %s", (part, whole, shown) => expect(percent(part, whole)).toBe(shown));

test("a zone that the browser lacks gives the time in UTC", () =>
  expect(dateTime(0, "Mars/Olympus")).toBe(`${dateTime(0, "UTC")} UTC`));

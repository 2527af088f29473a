import { expect, test } from "vitest";
import { percent } from "./format";

test.each([
  [0, 250, "0%"],
  [1, 3, "33%"],
  [249, 250, "99.6%"],
  [999_999, 1_000_000, "99.9999%"],
  [1, 1_000_000_000, "0.0000001%"],
  [250, 250, "100%"],
])("%i of %i is %s", (part, whole, shown) => expect(percent(part, whole)).toBe(shown));

import type { Step } from "../api/runs";
import { asObject, getIn } from "../json/value";

/** What to call a step of a node that takes several, such as "Page 2". The last of them has the node's output. */
export function roundOf({ round, goesOn, request }: Step): string | undefined {
  if (!round) return undefined;
  if (!goesOn) return "Result";
  if (getIn(request, ["paged"])) return `Page ${round}`;
  return `Round ${round}${asObject(request).has("messages") ? ": model" : ""}`;
}

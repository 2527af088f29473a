import { useStaleSinceMs } from "../api/freshness";
import { elapsedMs, type Span } from "../api/runs";
import { duration } from "../ui/format";
import { useNowMs } from "../ui/Time";

/** It stands still while the page is stale, since what was under way may have ended. */
export function Elapsed({ of }: { of: Span }) {
  const staleSinceMs = useStaleSinceMs();
  return useNowMs((nowMs) => duration(elapsedMs(of, staleSinceMs ?? nowMs)));
}

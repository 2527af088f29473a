import type { Action, Choice, Operation } from "../api/operations";
import { dateTime, plural, sentence } from "../ui/format";

export const DONE: Record<Action, string> = { retry: "retried", cancel: "cancelled", migrate: "migrated" };

export function titleOf({ action, version, dryRun }: Operation): string {
  const which = version === "latest" ? "the latest version" : `version ${version}`;
  const target = version ? ` ${action === "retry" ? "on" : "to"} ${which}` : "";
  return `${sentence(action)}${target}${dryRun ? " (dry run)" : ""}`;
}

const TIMES = new Set(["since", "until", "endedSince", "endedUntil"]);

export function describeChoice(filter: Choice | null): string {
  if (filter === null) return "Not shown to your role";
  const parts = Object.entries(filter).map(([key, value]) => {
    if (key === "workflowIds") return plural((value as string[]).length, "chosen run");
    if (key === "excludeDrafts") return "No draft runs";
    return `${sentence(key)}: ${TIMES.has(key) ? dateTime(value as string) : value}`;
  });
  return parts.join(" · ") || "All runs of all workflows";
}

import type { Query } from "../api/http";

export const PERIODS_MS = new Map([
  ["hour", 3_600_000],
  ["day", 86_400_000],
  ["week", 604_800_000],
]);

/** Where "the past hour" begins: on a whole minute, as the overview counts. */
export function startOf(period: string | undefined, nowMs: number): string | undefined {
  const spanMs = PERIODS_MS.get(period ?? "");
  return spanMs === undefined ? undefined : new Date(nowMs - (nowMs % 60_000) - spanMs).toISOString();
}

/** The keys of a list's address that limit it in time. It has one kind of limit at most. */
export const ANY_TIME: Query = { period: "", ended: "", endedSince: "", endedUntil: "", since: "", until: "" };

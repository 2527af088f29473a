const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export function duration(ms: number): string {
  if (ms < 1) return "<1 ms";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toPrecision(3))} s`;
  const index = UNITS.findIndex(([, size]) => ms >= size);
  const [unit, size] = UNITS[index]!;
  const [smallUnit, smallSize] = UNITS[index + 1]!;
  const rest = Math.floor((ms % size) / smallSize);
  return `${Math.floor(ms / size)} ${unit}${rest ? ` ${rest} ${smallUnit}` : ""}`;
}

export function relative(instant: string, nowMs: number): string {
  const ms = Date.parse(instant) - nowMs;
  if (ms > -5000 && ms < 1000) return "just now";
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ms) >= size)!;
  const span = `${Math.round(Math.abs(ms) / size)} ${unit}`;
  return ms < 0 ? `${span} ago` : `in ${span}`;
}

export function dateTime(instant: string | number, timeZone?: string): string {
  const date = new Date(instant);
  try {
    return date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", timeZone });
  } catch {
    // The server may know a zone that this browser does not.
    return `${dateTime(instant, "UTC")} UTC`;
  }
}

export const weekTime = (instant: string | number) =>
  new Date(instant).toLocaleString(undefined, { weekday: "short", hour: "2-digit", minute: "2-digit" });

export function timeRange(since = "", until = ""): string {
  const [sinceMs, untilMs] = [Date.parse(since), Date.parse(until)];
  if (Number.isNaN(sinceMs + untilMs)) return since ? `after ${dateTime(since)}` : `before ${dateTime(until)}`;
  return new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }).formatRange(sinceMs, untilMs);
}

export const list = (items: string[]) => new Intl.ListFormat("en-GB").format(items);
export const count = (value: number) => value.toLocaleString("en");

/** Rounded, but never to all or none unless it is. */
export function percent(part: number, whole: number): string {
  const exact = (100 * part) / whole;
  let digits = 2;
  while (part < whole && Number(exact.toPrecision(digits)) >= 100) digits++;
  return `${Number(exact.toPrecision(digits)).toLocaleString("en", { maximumFractionDigits: 20 })}%`;
}

export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** `retryDelay` and `not_equals` become "Retry delay" and "Not equals". */
export function sentence(name: string): string {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .trim()
    .toLowerCase();
  return (words.charAt(0).toUpperCase() + words.slice(1)).replace(
    /\b(url|api|html|http|sql|csv|ttl|cors|id)\b/gi,
    (word) => word.toUpperCase(),
  );
}

/** Descriptions link to the manual, which the console does not serve. */
export const withoutLinks = (text: string) => text.replaceAll(/\[([^\]]*)\]\([^)]*\)/g, "$1");

export const firstSentence = (text: string) => text.split(/(?<=\.)\s/)[0]!;

/** As an input of the type `datetime-local` holds it. Empty for what is no time. */
export function toLocalInput(instant: string | number = ""): string {
  const time = new Date(instant);
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

import { asText, isArray, isObject, type Json, JsonNumber, type JsonObject } from "../json/value";

/** A file of either form. */
export interface FoundFile {
  kind: "file";
  place: string;
  name: string;
  contentType: string;
  size: number;
  value: JsonObject;
}

export interface FoundDataset {
  kind: "dataset";
  place: string;
  id: string;
  /** Its first row in the whole, if it is a loop's batch. */
  offset?: number;
  count: number;
}

export type Found = FoundFile | FoundDataset;

const STORED_ID = /^cauce-file-[0-9a-f]{32}$/;

const numberOf = (value: Json | undefined) => (value instanceof JsonNumber ? Number(value.digits) : undefined);

function recognize(value: JsonObject, place: string): Found | undefined {
  const [base64, id, count] = [value.get("base64"), asText(value.get("dataset")), numberOf(value.get("count"))];
  if (STORED_ID.test(id) && count !== undefined)
    return { kind: "dataset", place, id, count, offset: numberOf(value.get("offset")) };
  const isWhole = typeof base64 === "string" && value.has("filename");
  if (!isWhole && !STORED_ID.test(asText(value.get("id")))) return undefined;
  const padding = isWhole ? base64.slice(-2).replace(/[^=]/g, "").length : 0;
  const size = isWhole ? Math.floor((base64.length * 3) / 4) - padding : (numberOf(value.get("size")) ?? 0);
  const name = asText(value.get("filename")) || "file";
  return { kind: "file", place, name, contentType: asText(value.get("contentType")), size, value };
}

/** The files and datasets in users' data, in the order in which they are written. */
export function* filesIn(value: Json, place = ""): Generator<Found> {
  if (isArray(value)) for (const [index, item] of value.entries()) yield* filesIn(item, `${place}[${index}]`);
  if (!isObject(value)) return;
  const found = recognize(value, place);
  if (found) yield found;
  else for (const [key, item] of value) yield* filesIn(item, place ? `${place}.${key}` : key);
}

const UNITS = ["KiB", "MiB", "GiB", "TiB"];

export function sizeText(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), UNITS.length);
  return power ? `${Number((bytes / 1024 ** power).toFixed(1))} ${UNITS[power - 1]}` : `${bytes} B`;
}

import { parse } from "../json/parse";
import { print } from "../json/print";
import { asArray, asText, getIn, type Json, type JsonArray } from "../json/value";
import { path, send, withQuery } from "./http";

interface Rows {
  id: string;
  offset?: number;
  count: number;
}

const MOST_ROWS = 1000;

/** Stores a file, and gives the value that stands for it. */
export async function uploadFile(file: File): Promise<Json> {
  const headers = { "Content-Type": file.type || "application/octet-stream" };
  const stored = await send("POST", withQuery("/files", { filename: file.name }), { file, headers });
  return parse(await stored.text());
}

/** All of it, or only its first bytes. */
export async function contentOf(file: Json, mostBytes?: number): Promise<Blob> {
  const base64 = getIn(file, ["base64"]);
  if (typeof base64 === "string")
    return new Blob([Uint8Array.from(atob(base64).slice(0, mostBytes), (char) => char.charCodeAt(0))]);
  const headers = mostBytes ? { Range: `bytes=0-${mostBytes - 1}` } : undefined;
  return (await send("GET", path`/files/${asText(getIn(file, ["id"]))}`, { headers })).blob();
}

/** Some rows of a dataset, or of a batch of one. */
export async function rowsOf({ id, offset = 0, count }: Rows, first: number, most: number): Promise<JsonArray> {
  const query = { offset: offset + first, pageSize: Math.min(most, count - first) };
  const page = await send("GET", withQuery(path`/datasets/${id}`, query));
  return asArray(getIn(parse(await page.text()), ["rows"]));
}

/** As JSON Lines. */
export async function linesOf(dataset: Rows): Promise<Blob> {
  if (dataset.offset === undefined) return (await send("GET", path`/files/${dataset.id}`)).blob();
  const lines: string[] = [];
  while (lines.length < dataset.count) {
    const rows = await rowsOf(dataset, lines.length, MOST_ROWS);
    if (!rows.length) break;
    lines.push(...rows.map((row) => `${print(row)}\n`));
  }
  return new Blob(lines);
}

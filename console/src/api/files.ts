import { parse } from "../json/parse";
import { asText, getIn, type Json } from "../json/value";
import { path, send, withQuery } from "./http";

/** Stores a file, and gives the value that stands for it. */
export async function uploadFile(file: File): Promise<Json> {
  const headers = { "Content-Type": file.type || "application/octet-stream" };
  const stored = await send("POST", withQuery("/files", { filename: file.name }), { file, headers });
  return parse(await stored.text());
}

export async function contentOf(file: Json): Promise<Blob> {
  const base64 = getIn(file, ["base64"]);
  if (typeof base64 === "string") return new Blob([Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))]);
  return (await send("GET", path`/files/${asText(getIn(file, ["id"]))}`)).blob();
}

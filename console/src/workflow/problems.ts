import type { Path } from "../json/value";

export interface Problem {
  path: Path;
  message: string;
}

const SEGMENT = /\[(\d+|"(?:[^"\\]|\\.)*")\]|[^.[\]]+/g;

/** Reads a path such as `modules["a b"].config.routes[0]`. */
export const parsePath = (text: string): Path =>
  [...text.matchAll(SEGMENT)].map(([bare, bracketed]) => (bracketed ? JSON.parse(bracketed) : bare));

export const isWithin = (path: Path, prefix: Path) => prefix.every((step, index) => path[index] === step);
export const nodeOf = ({ path }: Problem) => (path[0] === "modules" && path.length > 1 ? String(path[1]) : undefined);

/** What validation says of a document. */
export interface Verdict {
  problems: readonly Problem[];
  /** These do not stand in the way of a deploy. */
  warnings: readonly Problem[];
  /** False while it still speaks of an earlier document. */
  current: boolean;
  /** Why the document could not be checked. */
  failure: Error | null;
}

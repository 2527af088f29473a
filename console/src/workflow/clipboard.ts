import { JsonSyntaxError, tryParse } from "../json/parse";
import { asObject, type JsonObject, object } from "../json/value";
import { addNode, idMaker, moveNodes, removeNodes } from "./edits";
import { positionsOf } from "./layout";
import { modulesOf, nodesOf, type Point } from "./nodes";
import type { Catalog } from "./schema";

/** Some nodes and the connections among them, shaped like a definition. */
export function extract(document: JsonObject, catalog: Catalog, ids: ReadonlySet<string>): JsonObject {
  const others = new Set([...modulesOf(document).keys()].filter((id) => !ids.has(id)));
  return object({ modules: modulesOf(removeNodes(document, catalog, others)) });
}

export function readFragment(text: string): JsonObject | undefined {
  const value = tryParse(text);
  return value instanceof JsonSyntaxError || modulesOf(asObject(value)).size === 0 ? undefined : asObject(value);
}

/** Free ids and labels for those nodes of the fragment whose own the document has. */
export function freeNames(document: JsonObject, catalog: Catalog, fragment: JsonObject) {
  const existing = modulesOf(document);
  const labels = new Set(nodesOf(document, catalog).map(({ label }) => label));
  const nodes = nodesOf(fragment, catalog);
  const freshId = idMaker([...existing.keys(), ...modulesOf(fragment).keys()]);
  const newIds = new Map(nodes.filter(({ id }) => existing.has(id)).map(({ id, type }) => [id, freshId(type)]));
  const newLabels = new Map(
    nodes.filter(({ label }) => label && labels.has(label)).map(({ id, label }) => [id, freshLabel(label, labels)]),
  );
  return { ids: newIds, labels: newLabels };
}

/** Adds nodes whose ids are free, with their top left corner `at`. */
export function insert(document: JsonObject, catalog: Catalog, copy: JsonObject, at: Point) {
  const positions = [...positionsOf(nodesOf(copy, catalog))];
  const left = Math.min(...positions.map(([, { x }]) => x));
  const top = Math.min(...positions.map(([, { y }]) => y));
  const placed = moveNodes(
    copy,
    positions.map(([id, { x, y }]) => [id, { x: x - left + at.x, y: y - top + at.y }]),
  );
  return [...modulesOf(placed)].reduce((grown, [id, entry]) => addNode(grown, id, entry), document);
}

function freshLabel(label: string, taken: Set<string>): string {
  const stem = label.replace(/ \d+$/, "");
  let copy = 2;
  while (taken.has(`${stem} ${copy}`)) copy++;
  taken.add(`${stem} ${copy}`);
  return `${stem} ${copy}`;
}

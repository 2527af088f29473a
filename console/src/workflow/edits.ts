import { getIn, isArray, type Json, type JsonObject, number, object, setIn } from "../json/value";
import { configPath, modulesOf, nodesOf, type Point, type Port, startOf, targetsIn } from "./nodes";
import type { Catalog } from "./schema";

export interface Outlet {
  source: string;
  port: Port;
}
export interface Link extends Outlet {
  target: string;
}

export const emptyWorkflow = (name: string) => object({ name, start: "", modules: object() });

/** Gives ids that count up across types, as in `start_1`, `http_2`. */
export function idMaker(taken: Iterable<string>): (type: string) => string {
  let highest = [...taken].reduce((most, id) => Math.max(most, Number(/_(\d{1,9})$/.exec(id)?.[1] ?? 0)), 0);
  return (type) => `${type}_${++highest}`;
}

export function addNode(document: JsonObject, id: string, entry: Json): JsonObject {
  const added = setIn(document, ["modules", id], entry);
  return modulesOf(document).has(startOf(document)) ? added : setIn(added, ["start"], id);
}

export function moveNodes(document: JsonObject, positions: Iterable<readonly [string, Point]>): JsonObject {
  let modules = modulesOf(document);
  for (const [id, { x, y }] of positions) {
    modules = setIn(modules, [id, "position"], object({ x: number(Math.round(x)), y: number(Math.round(y)) }));
  }
  return setIn(document, ["modules"], modules);
}

/** One target is written bare, unless the author wrote a list. */
export function writeTargets(targets: string[], before: Json | undefined): Json | undefined {
  if (targets.length === 0) return undefined;
  return targets.length > 1 || isArray(before) ? targets : targets[0];
}

function changeTargets(document: JsonObject, { source, port }: Outlet, change: (targets: string[]) => string[]) {
  const path = [...configPath(source), ...port.path];
  const before = getIn(document, path);
  const targets = targetsIn(before);
  const changed = change(targets);
  const same = changed.length === targets.length && changed.every((target, index) => target === targets[index]);
  return same ? document : setIn(document, path, writeTargets(changed, before));
}

export const connect = (document: JsonObject, link: Link) =>
  changeTargets(document, link, (targets) => (targets.includes(link.target) ? targets : [...targets, link.target]));

export const disconnect = (document: JsonObject, link: Link) =>
  changeTargets(document, link, (targets) => targets.filter((target) => target !== link.target));

/** Points every connection at what `replace` gives for its target. */
function retarget(document: JsonObject, catalog: Catalog, replace: (target: string) => string | []): JsonObject {
  return nodesOf(document, catalog)
    .flatMap(({ id, ports }) => ports.map((port) => ({ source: id, port })))
    .reduce((changed, outlet) => changeTargets(changed, outlet, (targets) => targets.flatMap(replace)), document);
}

export function removeNodes(document: JsonObject, catalog: Catalog, ids: ReadonlySet<string>): JsonObject {
  if (ids.size === 0) return document;
  const kept = setIn(document, ["modules"], new Map([...modulesOf(document)].filter(([id]) => !ids.has(id))));
  const unlinked = retarget(kept, catalog, (target) => (ids.has(target) ? [] : target));
  return ids.has(startOf(document)) ? setIn(unlinked, ["start"], "") : unlinked;
}

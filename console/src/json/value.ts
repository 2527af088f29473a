/**
 * Users' JSON, held without loss. A number keeps its digits, and an object is a Map because a plain
 * one would move keys such as "10" to the front. Values are never changed in place.
 */
export type Json = null | boolean | string | JsonNumber | JsonArray | JsonObject;
export type JsonArray = readonly Json[];
export type JsonObject = ReadonlyMap<string, Json>;
export type Path = readonly (string | number)[];

export class JsonNumber {
  constructor(readonly digits: string) {}
}

export const number = (value: number) => new JsonNumber(String(value));
export const object = (fields: Record<string, Json> = {}): JsonObject => new Map(Object.entries(fields));

export const isObject = (value: Json | undefined): value is JsonObject => value instanceof Map;
export const isArray = (value: Json | undefined): value is JsonArray => Array.isArray(value);

const EMPTY = object();
export const asObject = (value: Json | undefined) => (isObject(value) ? value : EMPTY);
export const asArray = (value: Json | undefined): JsonArray => (isArray(value) ? value : []);
export const asText = (value: Json | undefined) => (typeof value === "string" ? value : "");

export function getIn(root: Json | undefined, path: Path): Json | undefined {
  return path.reduce(
    (value, step) => (typeof step === "number" ? asArray(value)[step] : asObject(value).get(step)),
    root,
  );
}

/** A copy with `value` at `path`, or without that place if `value` is undefined. Other branches are shared. */
export function setIn(root: JsonObject, path: Path, value: Json | undefined): JsonObject {
  return getIn(root, path) === value ? root : asObject(replaced(root, path, value));
}

function replaced(parent: Json | undefined, [step, ...rest]: Path, value: Json | undefined): Json | undefined {
  if (step === undefined) return value;
  const child = replaced(getIn(parent, [step]), rest, value);
  if (typeof step === "number") return asArray(parent).toSpliced(step, 1, ...(child === undefined ? [] : [child]));
  const copy = new Map(asObject(parent));
  if (child === undefined) copy.delete(step);
  else copy.set(step, child);
  return copy;
}

export function renameKey(fields: JsonObject, from: string, to: string): JsonObject {
  return new Map([...fields].map(([key, value]) => [key === from ? to : key, value]));
}

/** `after`, in which only texts and keys have changed, with the digits and the untouched branches of `before`. */
export function graft(before: Json | undefined, after: Json): Json {
  if (before instanceof JsonNumber && after instanceof JsonNumber) return before;
  if (isArray(before) && isArray(after)) {
    const items = after.map((item, index) => graft(before[index], item));
    return items.length === before.length && items.every((item, index) => item === before[index]) ? before : items;
  }
  if (!isObject(before) || !isObject(after)) return after;
  const old = [...before];
  const fields = [...after].map(([key, item], index) => {
    const twin = before.size === after.size ? old[index]![1] : before.get(key);
    return [key, graft(twin, item)] as const;
  });
  const same = before.size === after.size && fields.every(([key, item]) => before.get(key) === item);
  return same ? before : new Map(fields);
}

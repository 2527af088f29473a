import { display } from "../json/print";
import {
  asArray,
  asObject,
  asText,
  getIn,
  isArray,
  type Json,
  JsonNumber,
  type JsonObject,
  type Path,
} from "../json/value";
import { sentence } from "../ui/format";
import { type Catalog, fieldsOf, type Schema } from "./schema";

export interface Point {
  x: number;
  y: number;
}

/** An output of a node: a place in its config that names the nodes which come next. */
export interface Port {
  id: string;
  path: Path;
  label: string;
  targets: string[];
  /** Set if it leads to the branch of an agent's tool. */
  tool?: string;
}

/** One entry of `modules`, read for drawing. */
export interface WorkflowNode {
  id: string;
  type: string;
  label: string;
  config: JsonObject;
  position: Point | undefined;
  ports: Port[];
}

const NEXT_PORT = "nextModule";
export const ERROR_PORT = "errorPath";
export const TOOLS = "tools";

const LONGEST_LABEL = 24;

const WITHOUT_ERROR = new Set(["start", "end"]);
const UNKNOWN_TYPE: Schema = { properties: { [NEXT_PORT]: { "x-cauce": "targets" } } };

export const modulesOf = (document: JsonObject) => asObject(document.get("modules"));
export const startOf = (document: JsonObject) => display(document.get("start") ?? "");
export const configPath = (id: string): Path => ["modules", id, "config"];

export function targetsIn(value: Json | undefined): string[] {
  const items = isArray(value) ? value : [value];
  return items.flatMap((item) => (item ? display(item) : []));
}

// An edit shares the nodes that it leaves alone, so these keep their identity and are not drawn again.
const known = new WeakMap<JsonObject, WorkflowNode>();

export function nodesOf(document: JsonObject, catalog: Catalog): WorkflowNode[] {
  return [...modulesOf(document)].map(([id, value]) => {
    const entry = asObject(value);
    if (known.get(entry)?.id !== id) known.set(entry, readNode(id, entry, catalog));
    return known.get(entry)!;
  });
}

function readNode(id: string, entry: JsonObject, catalog: Catalog): WorkflowNode {
  const type = asText(entry.get("type")).toLowerCase();
  const config = asObject(entry.get("config"));
  const module = catalog.get(type);
  // Every config takes these two, but not every type has a use for them.
  const offered = (port: string) =>
    port === ERROR_PORT ? !WITHOUT_ERROR.has(type) : port !== NEXT_PORT || module?.outputs.includes(port);
  const ports = portsIn(config, module?.config ?? UNKNOWN_TYPE, []).filter(
    (port) => port.targets.length > 0 || offered(port.id),
  );
  if (type === "agent")
    for (const [name, tool] of asObject(config.get(TOOLS)))
      ports.push(toolPort(name, targetsIn(getIn(tool, [NEXT_PORT]))));
  ports.sort((a, b) => Number(b.id === NEXT_PORT) - Number(a.id === NEXT_PORT));
  return { id, type, config, ports, label: asText(config.get("label")), position: readPoint(entry.get("position")) };
}

function portsIn(value: Json | undefined, schema: Schema, path: Path): Port[] {
  if (schema["x-cauce"] === "targets")
    return [{ id: path.join("."), path, label: portLabel(path), targets: targetsIn(value) }];
  const { items } = schema;
  if (items) return asArray(value).flatMap((item, index) => portsIn(item, items, [...path, index]));
  return fieldsOf(schema).flatMap(([key, field]) => portsIn(getIn(value, [key]), field, [...path, key]));
}

export function toolPort(tool: string, targets: string[]): Port {
  const path = [TOOLS, tool, NEXT_PORT];
  const label = tool.length > LONGEST_LABEL ? `${tool.slice(0, LONGEST_LABEL - 1)}…` : tool;
  return { id: path.join("."), path, label, targets, tool };
}

function portLabel([key, index]: Path): string {
  if (key === NEXT_PORT) return "";
  const name = sentence(String(key).replace(/Path$/, "")).toLowerCase();
  return typeof index === "number" ? `${name.replace(/s$/, "")} ${index + 1}` : name;
}

function readPoint(value: Json | undefined): Point | undefined {
  const [x, y] = isArray(value) ? value : [getIn(value, ["x"]), getIn(value, ["y"])];
  if (!(x instanceof JsonNumber && y instanceof JsonNumber)) return undefined;
  return { x: Number(x.digits), y: Number(y.digits) };
}

import { asText, getIn, type Json, type JsonObject, object } from "../json/value";
import { fieldsOf, type Schema, typesOf } from "./schema";

/** The part of a connector's operation that the editor uses. */
export interface Operation {
  method: string;
  server: string;
  path: string;
  summary?: string;
  description?: string;
  parameters?: Record<string, { required?: boolean; default?: unknown; schema?: Schema }>;
  body?: { required?: boolean; defaults?: Record<string, unknown>; schema?: Schema };
  answer?: Schema;
  paginate?: { items?: string };
  /** What a ready poll gives for each of the trigger's keys. */
  poll?: Record<string, unknown>;
}

const MAX_CHOICES = 8;
const KINDS: Record<string, string> = { array: "A list.", object: "An object.", boolean: "True or false." };

/** Any field may hold a template, so none gets a switch or a menu, and its hint tells what it takes. */
export function asTemplate(schema: Schema = {}, usual?: unknown): Schema {
  const types = typesOf(schema).join();
  const choices = schema.enum?.slice(0, MAX_CHOICES).map((choice) => `\`${choice}\``);
  const takes = choices
    ? `One of ${choices.join(", ")}${schema.enum!.length > MAX_CHOICES ? ", …" : "."}`
    : KINDS[types];
  return {
    "x-cauce": "template",
    type: types === "string" ? types : undefined,
    description: [schema.description, takes].filter(Boolean).join(" "),
    default: usual,
  };
}

export function paramsSchema({ parameters = {} }: Operation): Schema {
  const all = Object.entries(parameters);
  return {
    properties: Object.fromEntries(all.map(([key, each]) => [key, asTemplate(each.schema, each.default)])),
    required: all.filter(([, each]) => each.required && each.default === undefined).map(([key]) => key),
  };
}

export const bodySchema = ({ body }: Operation): Schema => ({
  properties: Object.fromEntries(
    fieldsOf(body?.schema).map(([key, each]) => [key, asTemplate(each, body?.defaults?.[key])]),
  ),
  required: body?.schema?.required,
});

function shapeOf(schema: Schema | undefined): Json {
  if (schema?.properties) return new Map(fieldsOf(schema).map(([key, each]) => [key, shapeOf(each)]));
  return schema?.items ? [shapeOf(schema.items)] : null;
}

/** A node's output with the right fields, and null for each value. */
export function expectedOutput({ answer, paginate }: Operation, config: JsonObject): Json {
  if (config.get("paginate")) {
    const own = asText(getIn(config, ["paginate", "items"]));
    const field = /^\{\{_page\.body\.(\w+)\}\}$/.exec(own || (paginate?.items ?? ""))?.[1];
    const items = shapeOf(field ? answer?.properties?.[field] : answer);
    return Array.isArray(items) ? items : [];
  }
  const body = shapeOf(answer);
  return config.get("fullResponse") === true ? object({ status: null, headers: null, body }) : body;
}

/** The part of JSON Schema that forms are drawn from. */
export interface Schema {
  $defs?: Record<string, Schema>;
  $ref?: string;
  anyOf?: Schema[];
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: string[];
  examples?: unknown[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  writeOnly?: boolean;
  "x-cauce"?: string;
  /** Every type has this field. */
  "x-cauce-common"?: boolean;
  /** Text without braces is a path. */
  "x-cauce-path"?: boolean;
}

/** Follows references, and reduces a union to its first member other than null. */
export function simplify(schema: Schema, definitions = schema.$defs ?? {}, entered: string[] = []): Schema {
  const { $ref, $defs: _, anyOf, ...own } = schema;
  if ($ref) {
    const target = entered.includes($ref) ? {} : definitions[$ref.split("/").at(-1)!];
    return simplify({ ...target, ...own }, definitions, [...entered, $ref]);
  }
  if (anyOf) return simplify({ ...anyOf.find(({ type }) => type !== "null"), ...own }, definitions, entered);
  const inner = (child: Schema) => simplify(child, definitions, entered);
  const { properties, items, additionalProperties: rest } = own;
  return {
    ...own,
    properties: properties && Object.fromEntries(Object.entries(properties).map(([key, child]) => [key, inner(child)])),
    items: items && inner(items),
    additionalProperties: typeof rest === "object" ? inner(rest) : rest,
  };
}

export const typesOf = (schema: Schema) => [schema.type ?? []].flat();
export const fieldsOf = (schema: Schema | undefined) => Object.entries(schema?.properties ?? {});

export interface ModuleType {
  type: string;
  category: string;
  description: string;
  outputs: string[];
  config: Schema;
}

export type Catalog = ReadonlyMap<string, ModuleType>;

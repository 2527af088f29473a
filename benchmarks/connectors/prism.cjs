// For each line {file, method, path}: serves that one operation with Prism, and answers {url, params, body} or {skipped}.
// The values come from the document's own schemas, so nothing here rests on how Cauce has read it.
const fs = require("node:fs");
const readline = require("node:readline");
const { sample } = require("@stoplight/json-schema-sampler");
const { getHttpOperationsFromSpec } = require("@stoplight/prism-http");
const { validateAgainstSchema } = require("@stoplight/prism-http/dist/validator/validators/utils");
const { createServer } = require("@stoplight/prism-http-server");
const logger = require("pino")({ level: "silent", customLevels: { success: 12 } });

const FILE = { filename: "a.txt", contentType: "text/plain", base64: "aGk=" };
let loaded = {};
let server;

function load(file) {
  // Prism would fetch these.
  const local = (key, value) => (key === "$ref" && typeof value === "string" && value[0] !== "#" ? undefined : value);
  if (loaded.file !== file) loaded = { file, document: JSON.parse(fs.readFileSync(file, "utf8"), local) };
  return loaded.document;
}

/** The operation alone, with what it refers to. Neither credentials nor answers are what is judged. */
function excerpt(document, method, path) {
  const item = document.paths[path];
  const operation = { ...item[method], security: [], servers: [], callbacks: {}, responses: { 204: { description: "" } } };
  const root = { parameters: item.parameters ?? [], [method]: operation };
  const copies = new Map();
  const shared = {};
  function copy(value) {
    if (Array.isArray(value)) return value.map(copy);
    if (value === null || typeof value !== "object") return value;
    if (typeof value.$ref !== "string") return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, copy(v)]));
    if (!copies.has(value.$ref)) {
      const name = `s${copies.size}`;
      copies.set(value.$ref, name);
      const steps = value.$ref.split("/").slice(1).map((step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~"));
      shared[name] = copy(steps.reduce((parent, step) => parent?.[step], document) ?? {});
    }
    return { $ref: `#/components/schemas/${copies.get(value.$ref)}` };
  }
  const paths = { [path.split("#")[0] || "/"]: copy(root) };
  return { openapi: document.openapi, info: document.info, paths, components: { schemas: shared } };
}

function valid(schema, operation) {
  const options = { skipReadOnly: true, quiet: true, maxSampleDepth: 4, ticks: 2000 };
  for (const skipNonRequired of [false, true]) {
    try {
      const value = sample(schema, { ...options, skipNonRequired }, operation);
      const errors = validateAgainstSchema(structuredClone(value), schema, false, "input", "", operation.__bundled__);
      if (errors._tag === "None" && value !== null && value !== "") return value;
    } catch {
      // It is tried with less, and then left out.
    }
  }
}

function values(operation, mediaType) {
  const { path = [], query = [], headers = [], cookie = [], body } = operation.request ?? {};
  const params = [];
  for (const [place, list] of Object.entries({ path, query, header: headers, cookie })) {
    for (const { name, schema, required } of list) {
      const value = valid(schema && Object.keys(schema).length ? schema : { type: "string" }, operation);
      if (value === undefined && required) return { skipped: "no valid value could be made" };
      if (value !== undefined && !/^(accept|content-(type|length)|host)$/i.test(name)) params.push([place, name, value]);
    }
  }
  const content = body?.contents?.find((each) => each.mediaType === mediaType) ?? body?.contents?.[0];
  if (!mediaType || !content) return { params };
  const value = content.schema?.format === "binary" ? FILE : valid(content.schema ?? { type: "object" }, operation);
  return value === undefined && body.required ? { skipped: "no valid value could be made" } : { params, body: value };
}

async function serve({ file, method, path, mediaType }) {
  await server?.close();
  server = undefined;
  const [operation] = await getHttpOperationsFromSpec(excerpt(load(file), method, path));
  const config = { validateRequest: true, validateResponse: false, checkSecurity: false, errors: false, mock: { dynamic: false } };
  server = createServer([operation], { cors: false, config, components: { logger } });
  return { url: await server.listen(0, "127.0.0.1"), ...values(operation, mediaType) };
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const answer = await serve(JSON.parse(line)).catch((error) => ({ skipped: `Prism cannot load it: ${error.name}` }));
    process.stdout.write(JSON.stringify(answer) + "\n");
  }
  process.exit();
})();

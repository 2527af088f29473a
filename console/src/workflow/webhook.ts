import { display, print } from "../json/print";
import { asText, getIn, isArray, type Json, type JsonObject } from "../json/value";

const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

const AUTH_FLAGS = new Map([
  ["token", '-H "Authorization: Bearer $CAUCE_TOKEN"'],
  ["basic", '-u "$USERNAME:$PASSWORD"'],
  ["header", '-H "$HEADER_NAME: $HEADER_VALUE"'],
]);

export function webhookOf(definition: JsonObject) {
  const setting = (key: string) => getIn(definition, ["webhook", key]);
  const methods = setting("methods") ?? "GET,POST,PUT,PATCH,DELETE";
  const auth = asText(setting("auth")).toLowerCase() || "token";
  return {
    off: String(getIn(definition, ["webhook"])) === "false",
    auth,
    signed: auth !== "none" && !AUTH_FLAGS.has(auth),
    waits: asText(setting("mode")).toLowerCase() !== "async",
    methods: (isArray(methods) ? methods.map(display) : asText(methods).split(",")).map((method) =>
      method.trim().toUpperCase(),
    ),
  };
}

/** A command for a POSIX shell, in which users' text is quoted and secrets are left to variables. */
export function curlLine(
  url: string,
  { auth, methods }: ReturnType<typeof webhookOf>,
  tokenRequired: boolean,
  body: Json,
): string {
  const method = methods.includes("POST") ? "POST" : (methods[0] ?? "POST");
  const parts = [
    `curl ${method === "POST" || method === "GET" ? "" : `-X ${quoted(method)} `}${quoted(url)}`,
    (auth !== "token" || tokenRequired) && AUTH_FLAGS.get(auth),
    method !== "GET" && `-H 'Content-Type: application/json' --data-raw ${quoted(print(body))}`,
  ];
  return parts.filter(Boolean).join(" \\\n  ");
}

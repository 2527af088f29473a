import { create } from "zustand";
import { parse } from "../json/parse";
import { print, type Printable } from "../json/print";
import { isArray, isObject, type Json, JsonNumber } from "../json/value";
import { NAMESPACE } from "./namespace";
import { isOut, useServices } from "./services";

const TOKEN_KEY = "cauce.token";

/** The token lasts as long as the tab, and is never written to disk. */
export const useToken = create(() => sessionStorage.getItem(TOKEN_KEY) ?? "");
useToken.subscribe((token) => sessionStorage.setItem(TOKEN_KEY, token));

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
    /** What is wrong with each field. */
    readonly errors: readonly { path: string; message: string }[] = [],
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number) => error instanceof ApiError && error.status === status;

/** Whether the same request might succeed later. */
export const mayPass = (error: unknown) => error instanceof ApiError && (error.status === 0 || error.status >= 429);

/** Headers that have a change refused with 412 unless `over` is the current version, or is null and there is none. */
export const onlyOver = (over: number | null): Record<string, string> =>
  over === null ? { "If-None-Match": "*" } : { "If-Match": `"${over}"` };

/** Builds a path from parts that may hold any character. */
export const path = (literals: TemplateStringsArray, ...parts: (string | number)[]) =>
  String.raw(literals, ...parts.map(encodeURIComponent));

export type Query = Record<string, string | number | undefined>;

export function withQuery(route: string, query: Query): string {
  const given = Object.entries(query).flatMap(([key, value]) =>
    value === undefined || value === "" ? [] : [[key, String(value)]],
  );
  return given.length ? `${route}?${new URLSearchParams(given)}` : route;
}

interface Options {
  body?: Printable;
  /** Sent as it is, instead of `body`. */
  file?: Blob;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

const OUTAGE_PATIENCE_MS = 1500;

const serviceBehind = (route: string) =>
  /^\/(runs|audit|run-count|failures|overview|inbox|approvals(?!\/))/.test(route)
    ? "history"
    : /^\/(cluster|whoami)/.test(route)
      ? "journal"
      : "engine";

/**
 * Ends a read that waits for a service which is down. A browser has six connections to the gateway, and
 * reads that hung on all of them would keep out the pages that still work.
 */
function watchOver(route: string) {
  const watch = new AbortController();
  const timer = setInterval(() => {
    const needed = ["gateway", "journal", serviceBehind(route)];
    const out = useServices.getState().find((service) => needed.includes(service.name) && isOut(service));
    if (out) watch.abort(new ApiError(`It needs the ${out.name} service, and will load once that is back.`, 0));
  }, OUTAGE_PATIENCE_MS);
  return { signal: watch.signal, end: () => clearInterval(timer) };
}

export async function send(
  method: string,
  route: string,
  { body, file, headers, signal }: Options = {},
): Promise<Response> {
  const token = useToken.getState();
  const watch = method === "GET" ? watchOver(route) : undefined;
  const response = await fetch(`/api/v1${route}`, {
    method,
    signal: AbortSignal.any([signal, watch?.signal].filter((each) => each !== undefined)),
    body: body === undefined ? file : print(body),
    headers: {
      "Content-Type": "application/json",
      "Cauce-Namespace": NAMESPACE,
      ...(token && { Authorization: `Bearer ${token}` }),
      ...headers,
    },
  })
    .catch((error) => {
      throw error instanceof ApiError
        ? error
        : new ApiError("The gateway does not answer. Check that Cauce is running.", 0);
    })
    .finally(watch?.end);
  if (!response.ok) throw await refusal(response);
  return response;
}

export async function call<T>(method: string, route: string, options?: Options): Promise<T> {
  const response = await send(method, route, options);
  return envelope(parse(await response.text())) as T;
}

/** Every item of a paged list, which the answer holds under `key`. */
export async function listAll<T>(route: string, key: string, query: Query = {}, limit = Infinity): Promise<T[]> {
  const items: T[] = [];
  let pageToken: string | undefined;
  do {
    const page: Record<string, unknown> = await call("GET", withQuery(route, { ...query, pageSize: 1000, pageToken }));
    items.push(...(page[key] as T[]));
    pageToken = page.nextPageToken as string;
  } while (pageToken && items.length < limit);
  return items;
}

async function refusal(response: Response): Promise<ApiError> {
  const { status } = response;
  if (!response.headers.get("Content-Type")?.includes("json"))
    return new ApiError(`The gateway answered ${status}.`, status);
  const problem: { title: string; detail?: string; errors?: ApiError["errors"] } = await response.json();
  return new ApiError(problem.detail ?? problem.title, status, problem.errors);
}

/** The fields that hold users' data or keys, which stay lossless `Json`. The rest becomes plain values. */
const USERS_DATA = new Set([
  "input",
  "output",
  "data",
  "request",
  "details",
  "definition",
  "value",
  "next",
  "fields",
  "files",
]);

function envelope(value: Json): unknown {
  if (value instanceof JsonNumber) return Number(value.digits);
  if (isArray(value)) return value.map(envelope);
  if (!isObject(value)) return value;
  return Object.fromEntries([...value].map(([key, item]) => [key, USERS_DATA.has(key) ? item : envelope(item)]));
}

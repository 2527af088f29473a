import { keepPreviousData, queryOptions, useQuery } from "@tanstack/react-query";
import type { Operation } from "../workflow/operation";
import { refresh } from "./cache";
import { path, send, withQuery } from "./http";

export interface Connector {
  name: string;
  title: string;
  description: string;
  shipped: boolean;
  version: number | null;
  addedAt: string | null;
  operationCount: number;
  /** For each way to authenticate, the fields that are the same for everyone. */
  credentials: Record<string, string>[];
}

export interface Listing {
  id: string;
  method: string;
  path: string;
  summary: string;
}

export interface Added {
  name: string;
  version: number;
  changed: boolean;
  operationCount: number;
  warnings: { path: string; message: string }[];
}

// Not `call`, which would take a parameter that is named `data` or `fields` for users' data.
const get = async <T>(route: string, signal: AbortSignal) =>
  (await send("GET", route, { signal })).json() as Promise<T>;

export const useConnectors = () =>
  useQuery({
    queryKey: ["connectors"],
    queryFn: async ({ signal }) => (await get<{ connectors: Connector[] }>("/connectors", signal)).connectors,
  });

/** `search` may be empty if a connector is given. */
export const useOperationSearch = (search: string, connector: string, limit: number) =>
  useQuery({
    queryKey: ["connectors", "search", search, connector, limit],
    async queryFn({ signal }) {
      const route = withQuery("/connector-operations", { search, connector, limit });
      return (await get<{ operations: (Listing & { connector: string })[] }>(route, signal)).operations;
    },
    enabled: Boolean(search || connector),
    placeholderData: keepPreviousData,
  });

export const operationQuery = (connector: string, id: string) =>
  queryOptions({
    queryKey: ["connectors", "operation", connector, id],
    queryFn: ({ signal }) => get<Operation>(path`/connectors/${connector}/operations/${id}`, signal),
    enabled: Boolean(connector && id),
    staleTime: 60_000,
  });

export async function addConnector(name: string, file: Blob): Promise<Added> {
  const answer = await send("PUT", path`/connectors/${name}`, { file });
  await refresh("connectors");
  return answer.json();
}

export const deleteConnector = (name: string) =>
  send("DELETE", path`/connectors/${name}`).then(() => refresh("connectors"));

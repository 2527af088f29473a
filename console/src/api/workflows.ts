import { keepPreviousData, queryOptions, useQuery } from "@tanstack/react-query";
import { textOf } from "../json/print";
import { asObject, graft, type JsonObject } from "../json/value";
import { parsePath, type Problem } from "../workflow/problems";
import { type Catalog, type ModuleType, type Schema, simplify } from "../workflow/schema";
import { queryClient, refresh } from "./cache";
import { call, hasStatus, listAll, onlyOver, path, send } from "./http";

export interface WorkflowSummary {
  name: string;
  version: number;
  description: string | null;
  schedule: string | null;
  scheduleActive: boolean;
  deployedAt: string;
  /** Only in the list of versions. */
  author?: string | null;
}
export interface Workflow extends WorkflowSummary {
  definition: JsonObject;
}
export const useWorkflows = () =>
  useQuery({
    queryKey: ["workflows"],
    queryFn: () => listAll<WorkflowSummary>("/workflows", "workflows"),
    refetchInterval: 15_000,
  });

/** The current version, or null if none is deployed. */
export const workflowQuery = (name: string) =>
  queryOptions({
    queryKey: ["workflows", name],
    queryFn: () =>
      call<Workflow>("GET", path`/workflows/${name}`).catch((error) =>
        hasStatus(error, 404) ? null : Promise.reject(error),
      ),
    refetchInterval: 5000,
    // A definition is made of maps, which would otherwise count as new each time.
    structuralSharing: (old, fresh) => (stamp(old) === stamp(fresh) ? old : fresh),
    gcTime: 0,
  });

const stamp = (data: unknown) => data && `${(data as Workflow).version} ${(data as Workflow).deployedAt}`;

/** Throws unless `version` is still live. */
export async function checkLive(name: string, version: number | undefined) {
  const live = (await queryClient.fetchQuery({ ...workflowQuery(name), retry: false }))?.version;
  if (live === version) return;
  throw new Error(`Nothing was started: ${live ? `version ${live} was deployed` : "it was deleted"} just now.`);
}

export const useVersions = ({ name, version }: Workflow) =>
  useQuery({
    queryKey: ["workflows", name, "versions", version],
    placeholderData: keepPreviousData,
    queryFn: () => listAll<WorkflowSummary>(path`/workflows/${name}/versions`, "versions"),
  });

export const useVersion = (name: string, version: number) =>
  useQuery({
    queryKey: ["version", name, version],
    queryFn: () => call<Workflow>("GET", path`/workflows/${name}/versions/${version}`),
    staleTime: Infinity,
  });

/** Refused with 412 unless `over` is still the current version, or is null and there is none. */
export async function deploy(name: string, definition: JsonObject, over: number | null): Promise<number> {
  const headers = onlyOver(over);
  try {
    return (await call<{ version: number }>("PUT", path`/workflows/${name}`, { body: definition, headers })).version;
  } finally {
    await refresh("workflows");
  }
}

/** Does not wait for the refresh, which takes away the page that asked. */
export const deleteWorkflow = (name: string) =>
  send("DELETE", path`/workflows/${name}`).then(() => void refresh("workflows"));

type Remark = { path: string; message: string };
const located = (remarks: Remark[]) => remarks.map((each): Problem => ({ ...each, path: parsePath(each.path) }));

export const useValidation = (definition: JsonObject) =>
  useQuery({
    queryKey: ["problems", textOf(definition)],
    async queryFn({ signal }) {
      const found = await call<{ errors: Remark[]; warnings: Remark[] }>("POST", "/validate", {
        body: definition,
        signal,
      });
      return { problems: located(found.errors), warnings: located(found.warnings) };
    },
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => state.status === "error" && 2000,
    staleTime: Infinity,
    gcTime: 0,
  });

/** Both by the nodes' present ids. */
type NewNames = Record<"ids" | "labels", ReadonlyMap<string, string>>;

export async function renameNodes(definition: JsonObject, names: NewNames): Promise<JsonObject> {
  const renamed = await call<{ definition: JsonObject }>("POST", "/rename", { body: { definition, ...names } });
  return asObject(graft(definition, renamed.definition));
}

export const useSourceFile = (name: string) =>
  useQuery({
    queryKey: ["workflows", name, "file"],
    queryFn: async () => (await call<{ file: string | null }>("GET", path`/workflows/${name}/file`)).file,
  });

export const useCatalog = () =>
  useQuery({
    queryKey: ["catalog"],
    async queryFn(): Promise<Catalog> {
      const { modules }: { modules: ModuleType[] } = await (await send("GET", "/modules")).json();
      return new Map(modules.map((module) => [module.type, { ...module, config: simplify(module.config) }]));
    },
    staleTime: Infinity,
  });

export const useDefinitionSchema = () =>
  useQuery({
    queryKey: ["schema"],
    queryFn: async (): Promise<Schema> => simplify(await (await send("GET", "/schema")).json()),
    staleTime: Infinity,
  });

import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { print } from "../json/print";
import type { Json, JsonObject } from "../json/value";
import { refresh } from "./cache";
import { call, hasStatus, path, type Query, send, withQuery } from "./http";

export interface Failure {
  type: string;
  message: string;
  nodeId: string | null;
  details: Json;
}
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** Null if some price is unknown. */
  costUsd: number | null;
}
export interface Span {
  status: string;
  startedAt: string;
  endedAt: string | null;
  error: Failure | null;
}
export interface Attempt extends Span {
  attempt: number;
}
export interface Wait {
  nodeId: string;
  kind: string;
  name: string | null;
  key: string | null;
  dueAt: string | null;
}
export interface Trace {
  nodeId: string;
  stepId: string;
  level: string;
  message: string;
  createdAt: string;
}
export interface NodeActivity {
  nodeId: string;
  running: number;
  waiting: number;
  success: number;
  error: number;
  cancelled: number;
  next: JsonObject;
  /** Pages and other steps that succeeded on the way to a visit's end. */
  rounds: number;
}

export const visitsOf = (did: NodeActivity | undefined) =>
  did ? did.running + did.waiting + did.success + did.error + did.cancelled : 0;

export interface Step extends Span {
  stepId: string;
  nodeId: string;
  iteration: number[];
  input: Json;
  data: Json;
  request: Json;
  next: string[];
  attempts: number;
  attemptLog: Attempt[];
  child: string | null;
  /** Large values were left out. */
  truncated: boolean;
  round: number | null;
  /** Its data is one round's, such as a page, and not the node's output. */
  goesOn: boolean;
  usage: Usage | null;
}

export interface RunSummary extends Span {
  workflowId: string;
  workflow: string;
  version: number;
  parent: string | null;
  stepCount: number;
  trigger: string | null;
  /** It follows a definition that was not deployed. */
  draft: boolean;
  usage: Usage | null;
  tags: Record<string, string>;
  /** In a list, the first three. */
  waitingOn: Wait[];
}
export interface Run extends RunSummary {
  input: Json;
  output: Json;
  request: Json;
  steps: Step[];
}

export const isOpen = ({ status }: { status: string }) => ["queued", "running", "waiting"].includes(status);
export const elapsedMs = ({ startedAt, endedAt }: Span, nowMs: number) =>
  Math.max(0, (endedAt ? Date.parse(endedAt) : nowMs) - Date.parse(startedAt));

/** Loads what is shown beside a run again whenever the run has moved on. */
function useFollowing<T extends { refetch: () => unknown }>(run: Run | undefined, query: T): T {
  const progress = run && JSON.stringify([run.status, run.stepCount, run.endedAt, run.waitingOn]);
  const seen = useRef(progress);
  const { refetch } = query;
  useEffect(() => {
    if (progress && progress !== seen.current) refetch();
    seen.current = progress;
  }, [progress, refetch]);
  return query;
}

interface RunPage {
  runs: RunSummary[];
  nextPageToken: string;
  /** Set if time ran out before the page was full. */
  searchedBackTo: string | null;
}

export const useRuns = (query: Query, { live = true } = {}) =>
  useQuery({
    queryKey: ["runs", "list", query],
    queryFn: ({ signal }) => call<RunPage>("GET", withQuery("/runs", query), { signal }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => live && !query.search && !state.data?.searchedBackTo && 2000,
  });

const TALLY_POLL_MS = 10_000;

export const useRunCount = (filter: Query, { enabled = true } = {}) =>
  useQuery({
    queryKey: ["runs", "count", filter],
    queryFn: ({ signal }) =>
      call<{ count: number; exact: boolean }>("GET", withQuery("/run-count", filter), { signal }),
    placeholderData: keepPreviousData,
    refetchInterval: !filter.search && TALLY_POLL_MS,
    enabled,
  });

export interface Cause {
  cause: string;
  workflow: string;
  nodeId: string | null;
  errorType: string;
  httpStatus: number | null;
  count: number;
  firstAt: string;
  lastAt: string;
  message: string;
}

export const useCauses = (filter: Query) =>
  useQuery({
    queryKey: ["runs", "causes", filter],
    queryFn: ({ signal }) =>
      call<{ causes: Cause[]; complete: boolean }>("GET", withQuery("/failures", filter), { signal }),
    placeholderData: keepPreviousData,
    refetchInterval: !filter.search && TALLY_POLL_MS,
  });

/** Someone else may mend or retry it. */
const FAILED_RUN_POLL_MS = 5000;

export const useRun = (id: string | undefined) =>
  useQuery({
    queryKey: ["runs", id],
    queryFn: () => call<Run>("GET", path`/runs/${id!}`),
    enabled: id !== undefined,
    refetchInterval({ state: { data } }) {
      if (data?.status === "error") return FAILED_RUN_POLL_MS;
      return data !== undefined && isOpen(data) && (data.status === "running" && data.stepCount < 200 ? 700 : 2000);
    },
  });

/** What a run follows: its version's definition, or its draft. */
export const useRunDefinition = ({ workflowId, version }: Run) =>
  useQuery({
    queryKey: ["definition", workflowId, version],
    queryFn: () =>
      call<{ definition: JsonObject; stopAfter: string | null }>("GET", path`/runs/${workflowId}/definition`),
    staleTime: Infinity,
  });

export const canRetry = ({ status, draft }: RunSummary) => status === "error" && !draft;

/** The live version, and which of its changes come too late for a failed run. Null if the workflow is deleted. */
export const useRetryPreview = (run: Run) =>
  useQuery({
    queryKey: ["runs", run.workflowId, "retry", run.version],
    queryFn: () =>
      call<{ version: number; finishedChanges: string[] }>("GET", path`/runs/${run.workflowId}/retry`).catch((error) =>
        hasStatus(error, 404) ? null : Promise.reject(error),
      ),
    enabled: canRetry(run),
    refetchInterval: FAILED_RUN_POLL_MS,
    gcTime: 0,
  });

export const useActivity = (run: Run | undefined) =>
  useFollowing(
    run,
    useQuery({
      queryKey: ["activity", run?.workflowId],
      async queryFn() {
        const { nodes } = await call<{ nodes: NodeActivity[] }>("GET", path`/runs/${run!.workflowId}/nodes`);
        return new Map(nodes.map((node) => [node.nodeId, node]));
      },
      enabled: run !== undefined,
    }),
  );

function usePages<T>(run: Run, list: "steps" | "traces", query: Query) {
  type Page = Record<typeof list, T[]> & { nextPageToken: string };
  const pages = useInfiniteQuery({
    queryKey: [list, run.workflowId, query],
    queryFn: ({ pageParam, signal }) =>
      call<Page>(
        "GET",
        withQuery(path`/runs/${run.workflowId}/${list}`, { ...query, pageSize: 200, pageToken: pageParam }),
        { signal },
      ),
    initialPageParam: "",
    getNextPageParam: (page) => page.nextPageToken || undefined,
    select: (data) => data.pages.flatMap((page) => page[list]),
    gcTime: 0,
  });
  return useFollowing(run, pages);
}

export type StepFilter = { nodeId?: string; status?: string; iteration?: string };
export const useSteps = (run: Run, filter: StepFilter) => usePages<Step>(run, "steps", filter);
export const useTraces = (run: Run, stepId?: string) => usePages<Trace>(run, "traces", { stepId });

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** Starts runs, and gives their ids. A start whose answer was lost keeps its id, so trying it again makes no second run. */
export function useStarter() {
  const unanswered = useRef({ request: "", workflowId: "" });
  async function start(route: string, body: Record<string, Json>): Promise<string> {
    const request = route + print(body);
    if (request !== unanswered.current.request) unanswered.current = { request, workflowId: randomId() };
    const { workflowId } = unanswered.current;
    await send("POST", route, { body: { ...body, workflowId } });
    unanswered.current.request = "";
    void refreshRuns();
    return workflowId;
  }
  return {
    startRun: (workflow: string, input: Json, trigger: string) =>
      start(path`/workflows/${workflow}/runs`, { input, trigger }),
    startDraftRun: (definition: JsonObject, input: Json, stopAfter: string, trigger: string) =>
      start("/draft-runs", { definition, input, stopAfter, trigger }),
  };
}

export const cancelRun = (id: string) => send("POST", path`/runs/${id}/cancel`);
export const retryRun = (id: string, version: number | "latest" | undefined) =>
  send("POST", path`/runs/${id}/retry`, { body: version ? { version: String(version) } : {} });
export const migrateRun = (id: string, version: number) =>
  send("POST", path`/runs/${id}/migrate`, { body: { version } });
export const refreshRuns = () => refresh("runs");

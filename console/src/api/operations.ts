import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { queryClient, refresh } from "./cache";
import { call, path, type Query, withQuery } from "./http";

export type Action = "retry" | "cancel" | "migrate";
export type Outcome = "pending" | "done" | "refused" | "skipped";

/** As for a list of runs, and perhaps with `workflowIds`. */
export type Choice = Record<string, string | number | boolean | string[] | undefined>;

export interface Plan {
  action: Action;
  filter: Choice;
  /** "latest" or a number. Without one, each run keeps its own. */
  version?: string | null;
  rate?: number;
  concurrency?: number;
  dryRun?: boolean;
}
export interface Refusal {
  reason: string;
  count: number;
  example: string;
}
export interface Operation extends Required<Omit<Plan, "filter">> {
  id: string;
  /** Null for a role that sees no data. */
  filter: Choice | null;
  status: "selecting" | "running" | "stopping" | "done" | "stopped" | "failed";
  error: string | null;
  matched: number;
  leftOut: number;
  done: number;
  refused: number;
  skipped: number;
  refusals: Refusal[];
  by: string;
  createdAt: string;
  endedAt: string | null;
}
export interface Target {
  workflowId: string;
  outcome: Outcome;
  reason: string | null;
}

export const settled = ({ done, refused, skipped }: Operation) => done + refused + skipped;

export const useOperations = (pageToken?: string) =>
  useQuery({
    queryKey: ["operations", pageToken],
    queryFn: () =>
      call<{ operations: Operation[]; nextPageToken: string }>(
        "GET",
        withQuery("/operations", { pageSize: 50, pageToken }),
      ),
    refetchInterval: ({ state }) => (state.data?.operations.some(({ endedAt }) => !endedAt) ? 1000 : 5000),
  });

export const useOperation = (id: string) =>
  useQuery({
    queryKey: ["operation", id],
    queryFn: () => call<Operation>("GET", path`/operations/${id}`),
    refetchInterval: ({ state }) => !state.data?.endedAt && 700,
  });

const CHANGEABLE: Record<Action, string[]> = {
  retry: ["error"],
  cancel: ["queued", "running", "waiting"],
  migrate: ["queued", "running", "waiting"],
};

/** How many runs the operation would select now, children included. Not asked for runs that are named. */
export const useMatchCount = ({ action, filter }: Plan) =>
  useQuery({
    queryKey: ["matches", action, filter],
    async queryFn({ signal }) {
      const statuses = filter.status ? [filter.status as string] : CHANGEABLE[action];
      const counts = await Promise.all(
        statuses.map((status) => {
          const route = withQuery("/run-count", { ...(filter as Query), status, excludeDrafts: "true" });
          return call<{ count: number; exact: boolean }>("GET", route, { signal });
        }),
      );
      return { runs: counts.reduce((sum, { count }) => sum + count, 0), exact: counts.every(({ exact }) => exact) };
    },
    enabled: !Object.values(filter).some(Array.isArray),
    gcTime: 0,
  });

/** The server looks at a limited number of runs for each page, so a rare outcome may take several. */
async function targetsFrom(id: string, outcome: Outcome | undefined, pageToken: string, signal: AbortSignal) {
  for (;;) {
    const route = withQuery(path`/operations/${id}/runs`, { outcome, pageSize: 50, pageToken });
    const page = await call<{ runs: Target[]; nextPageToken: string }>("GET", route, { signal });
    if (page.runs.length || !page.nextPageToken) return page;
    pageToken = page.nextPageToken;
  }
}

export const useTargets = ({ id, status, endedAt }: Operation, outcome: Outcome | undefined) =>
  useInfiniteQuery({
    queryKey: ["targets", id, outcome, status],
    queryFn: ({ pageParam, signal }) => targetsFrom(id, outcome, pageParam, signal),
    initialPageParam: "",
    getNextPageParam: (page) => page.nextPageToken || undefined,
    select: (data) => data.pages.flatMap((page) => page.runs),
    refetchInterval: !endedAt && 5000,
    gcTime: 0,
  });

function remember(operation: Operation) {
  queryClient.setQueryData(["operation", operation.id], operation);
  void refresh("operations");
  return operation;
}

/** The same id and plan give the same operation, so a request whose answer was lost can be sent again. */
export const startOperation = (id: string, plan: Plan) =>
  call<Operation>("POST", "/operations", { body: { id, ...plan } }).then(remember);

export const stopOperation = (id: string) => call<Operation>("POST", path`/operations/${id}/stop`).then(remember);

export type Backfill = { from: string; to: string; trigger?: string; rerun: boolean };

export const backfill = (workflow: string, period: Backfill, dryRun: boolean) =>
  call<{ runs: number; instants: number }>("POST", path`/workflows/${workflow}/backfill`, {
    body: { ...period, dryRun },
  });

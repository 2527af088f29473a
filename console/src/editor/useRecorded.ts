import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { call, listAll, path, type Query, withQuery } from "../api/http";
import type { Run, Step } from "../api/runs";
import type { Recorded } from "../forms/sample";

const MAX_FAILURES = 10_000;

/** A run comes with its first steps only, and its large values left out, but may have failed anywhere. */
async function stepsAroundFailure(runId: string, nodeId: string): Promise<Step[]> {
  const route = path`/runs/${runId}/steps`;
  const page = async (query: Query) => (await call<{ steps: Step[] }>("GET", withQuery(route, query))).steps;
  const failed = (await listAll<Step>(route, "steps", { nodeId, status: "error" }, MAX_FAILURES)).at(-1);
  if (!failed) return [];
  const around = failed.iteration.map((_, depth) =>
    page({ iteration: failed.iteration.slice(0, depth + 1).join(".") }),
  );
  return [...(await Promise.all(around)).flat(), failed];
}

export function useRecorded(run: Run | undefined): Recorded {
  const failedAt = run?.error?.nodeId;
  const partial = run !== undefined && (run.steps.length < run.stepCount || run.steps.some((step) => step.truncated));
  const wanted = Boolean(failedAt) && partial;
  const { data } = useQuery({
    queryKey: ["failure", run?.workflowId, run?.endedAt],
    queryFn: () => stepsAroundFailure(run!.workflowId, failedAt!),
    enabled: wanted,
    staleTime: Infinity,
  });
  return useMemo(() => {
    if (!run || (wanted && !data)) return { run, steps: [] };
    const byId = new Map([...run.steps, ...(data ?? [])].map((step) => [step.stepId, step]));
    return { run, steps: [...byId.values()].toSorted((a, b) => Number(a.stepId) - Number(b.stepId)) };
  }, [run, wanted, data]);
}

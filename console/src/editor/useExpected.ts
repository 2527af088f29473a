import { useQueries } from "@tanstack/react-query";
import { useCallback, useMemo } from "react";
import { operationQuery } from "../api/connectors";
import { asText, type Json } from "../json/value";
import type { WorkflowNode } from "../workflow/nodes";
import { expectedOutput, type Operation } from "../workflow/operation";

const MAX_OPERATIONS = 50;

const keyOf = ({ config }: WorkflowNode) => `${asText(config.get("connector"))} ${asText(config.get("operation"))}`;

/** What the other `api` nodes will output, going by their operations, by node id. */
export function useExpected(id: string, nodes: WorkflowNode[]): ReadonlyMap<string, Json> {
  const calls = useMemo(() => nodes.filter((node) => node.type === "api" && node.id !== id), [nodes, id]);
  const distinct = useMemo(
    () => [...new Map(calls.map((node) => [keyOf(node), node]))].slice(0, MAX_OPERATIONS),
    [calls],
  );
  const operations = useQueries({
    queries: distinct.map(([, { config }]) =>
      operationQuery(asText(config.get("connector")), asText(config.get("operation"))),
    ),
    combine: useCallback((results: { data?: Operation }[]) => results.map(({ data }) => data), []),
  });
  return useMemo(() => {
    const byKey = new Map(distinct.map(([key], index) => [key, operations[index]]));
    return new Map(
      calls.flatMap((node) => {
        const operation = byKey.get(keyOf(node));
        return operation ? [[node.id, expectedOutput(operation, node.config)] as const] : [];
      }),
    );
  }, [calls, distinct, operations]);
}

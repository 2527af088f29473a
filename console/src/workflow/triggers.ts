import { asObject, asText, getIn, type JsonObject } from "../json/value";
import { startOf, type WorkflowNode } from "./nodes";

export const triggersOf = (document: JsonObject) => asObject(document.get("triggers"));

/** Where the runs of a trigger begin. Any other text stands for the workflow's own start. */
export const firstNodeOf = (document: JsonObject, trigger: string) =>
  asText(getIn(document, ["triggers", trigger, "start"])) || startOf(document);

/** The triggers' ids, by their first node. */
export const triggersByNode = (document: JsonObject): ReadonlyMap<string, string[]> =>
  Map.groupBy(triggersOf(document).keys(), (id) => firstNodeOf(document, id));

export function leadsTo(nodes: WorkflowNode[], first: string, last: string): boolean {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const reached = new Set([first]);
  for (const id of reached)
    for (const { targets } of byId.get(id)?.ports ?? []) for (const target of targets) reached.add(target);
  return reached.has(last);
}

import type { Run, Step } from "../api/runs";
import { asArray, asObject, asText, type Json, type JsonObject, number, object } from "../json/value";
import { handedByApproval, NOTIFY_PORT } from "../workflow/approval";
import { ERROR_PORT, type WorkflowNode } from "../workflow/nodes";
import { argumentsOf } from "../workflow/tools";

/** What a node's templates could read in a recorded run. */
export interface Sample {
  /** Undefined if the run does not tell. */
  input: Json | undefined;
  /** The input has the right shape, but its values are made up. */
  invented: boolean;
  /** Outputs by node id; undefined for a node that gave none. */
  steps: ReadonlyMap<string, Json | undefined>;
  labels: ReadonlyMap<string, string>;
  variables: JsonObject;
  request: Json;
  iteration: { item: Json; index: number } | undefined;
  /** The shapes that connectors promise, for completion where no run tells. */
  expected: { input: Json | undefined; steps: ReadonlyMap<string, Json> };
}

/** A run, with the steps of it that are at hand. */
export interface Recorded {
  run: Pick<Run, "request" | "error"> | undefined;
  steps: readonly Step[];
}

interface Source {
  node: WorkflowNode;
  port: string;
  onError: boolean;
  tool: string | undefined;
}

const within = (inner: number[], outer: number[]) => outer.every((index, depth) => inner[depth] === index);
const isLoop = ({ node, onError }: Source) => node.type === "iterator" && !onError;

function sourcesOf(nodes: WorkflowNode[]): (id: string) => Source[] {
  const links = nodes.flatMap((node) =>
    node.ports.flatMap(({ id, targets, tool }) =>
      targets.map((target) => ({ target, node, port: id, onError: id === ERROR_PORT, tool })),
    ),
  );
  const byTarget = Map.groupBy(links, ({ target }) => target);
  return (id) => byTarget.get(id) ?? [];
}

/** The visits worth showing come first: those in the iteration that failed the run, and then the latest. */
function byInterest({ run, steps }: Recorded): Step[] {
  const failed = steps.findLast(({ nodeId, status }) => nodeId === run?.error?.nodeId && status === "error");
  const closeness = ({ iteration }: Step) =>
    iteration.filter((_, depth) => within(failed?.iteration ?? [], iteration.slice(0, depth + 1))).length;
  return steps.toReversed().toSorted((a, b) => closeness(b) - closeness(a));
}

/** The input that a node would get from `source`, and the iteration that it would be in. */
function handedOn(source: Source, visits: Step[]): { input: Json; place: number[]; invented?: boolean } | undefined {
  const { node, onError } = source;
  const own = visits.filter(({ nodeId }) => nodeId === node.id);
  const visit = own.find(({ status }) => (status === "error") === onError) ?? own[0];
  if (!visit) return undefined;
  const place = visit.iteration;
  if (source.tool !== undefined) return { input: argumentsOf(node, source.tool), place, invented: true };
  if (onError) {
    const { type = "", message = "", details = null } = visit.error ?? {};
    const error = object({ type, message, nodeId: node.id, details });
    return { input: object({ error, input: visit.input }), place, invented: !visit.error };
  }
  if (node.type === "approval" && (source.port === NOTIFY_PORT || !visit.next.length))
    return { input: handedByApproval(node, source.port, visit.input), place, invented: true };
  if (!isLoop(source)) return visit.status === "success" || visit.data ? { input: visit.data, place } : undefined;
  // An item is recorded only as the input of the nodes that began its iteration.
  const first = visits.find(
    ({ nodeId, iteration }) =>
      visit.next.includes(nodeId) && iteration.length === place.length + 1 && within(iteration, place),
  );
  return first && { input: first.input, place: first.iteration };
}

/** The nearest that the run came to a node: the node itself, one that leads to it, or one further back. */
function approach(id: string, nodes: WorkflowNode[], visits: Step[]) {
  const sources = sourcesOf(nodes);
  const own = visits.find(({ nodeId }) => nodeId === id);
  // A node that has been connected anew no longer gets what it got then.
  const fedAsBefore = (step: Step) =>
    sources(id).length === 0 ||
    sources(id).some(({ port, tool }) => port === NOTIFY_PORT || tool !== undefined) ||
    sources(id).some(({ node }) => visits.some(({ nodeId, next }) => nodeId === node.id && next.includes(step.nodeId)));
  if (own && fedAsBefore(own)) return { input: own.input, place: own.iteration };
  const reached = new Set([id]);
  for (const target of reached) {
    for (const source of sources(target)) {
      const found = handedOn(source, visits);
      if (found) return target === id ? found : { place: found.place };
      reached.add(source.node.id);
    }
  }
  return { place: [] };
}

function expectedInput(id: string, nodes: WorkflowNode[], expected: ReadonlyMap<string, Json>): Json | undefined {
  const sources = sourcesOf(nodes);
  const givenTo = (target: string) =>
    sources(target)
      .flatMap(({ node, port, onError, tool }) => {
        if (tool !== undefined) return [argumentsOf(node, tool)];
        return onError ? [] : [node.type === "approval" ? handedByApproval(node, port) : expected.get(node.id)];
      })
      .find(Boolean);
  const loop = sources(id).find(isLoop)?.node;
  if (!loop) return givenTo(id);
  const field = /^\{\{\s*(\w+)\s*\}\}$/.exec(asText(loop.config.get("items")))?.[1] ?? "_input";
  return asArray(field === "_input" ? givenTo(loop.id) : asObject(givenTo(loop.id)).get(field))[0];
}

export function sampleFor(
  id: string,
  nodes: WorkflowNode[],
  recorded: Recorded,
  variables: JsonObject,
  expected: ReadonlyMap<string, Json> = new Map(),
): Sample {
  const steps = recorded.steps.filter(
    ({ truncated, goesOn, status }) => !truncated && !(goesOn && status === "success"),
  );
  const found: { input?: Json; place: number[]; invented?: boolean } = approach(
    id,
    nodes,
    byInterest({ ...recorded, steps }),
  );
  const visible = steps.filter(({ iteration }) => within(found.place, iteration));
  const first = visible.find(({ iteration }) => iteration.length > 0 && iteration.length === found.place.length);
  const outputs = new Map(
    visible.filter(({ status, data }) => status === "success" || data).map((step) => [step.nodeId, step.data]),
  );
  const others = nodes.filter((node) => node.id !== id);
  return {
    input: found.input,
    invented: found.invented ?? false,
    steps: new Map(others.map((node) => [node.id, outputs.get(node.id)])),
    labels: new Map(others.filter(({ label }) => label).map((node) => [node.id, node.label])),
    variables,
    request: recorded.run?.request ?? null,
    iteration: first && { item: first.input, index: first.iteration.at(-1)! },
    expected: { input: expectedInput(id, nodes, expected), steps: expected },
  };
}

export const labelReference = (label: string) => `@${label.replaceAll(" ", "_")}`;

/** Every name that a template may begin with. Null stands for a value that is not known. */
export function rootsOf({ labels, variables, request, iteration, expected, ...recorded }: Sample): JsonObject {
  const input = recorded.input ?? expected.input;
  const steps = new Map([...recorded.steps].map(([id, output]) => [id, output ?? expected.steps.get(id)]));
  const unknown = (...keys: string[]) => new Map(keys.map((key) => [key, null]));
  return new Map([
    ...asObject(input),
    ...[...labels].map(([id, label]) => [labelReference(label), steps.get(id) ?? null] as const),
    ...object({
      steps: new Map([...steps].map(([id, output]) => [id, output ?? null])),
      var: variables,
      _input: input ?? null,
      _item: iteration?.item ?? null,
      _index: iteration ? number(iteration.index) : null,
    }),
    ...object({
      _run: unknown("id", "workflow", "startedAt", "trigger", "scheduledAt"),
      _request: request ?? unknown("method", "headers", "query"),
      _env: null,
    }),
  ]);
}

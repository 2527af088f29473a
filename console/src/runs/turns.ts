import type { Step } from "../api/runs";
import { asArray, asObject, asText, getIn, type Json } from "../json/value";

export interface Call {
  name: string;
  arguments: Json;
  /** As the model was shown it. */
  result: { text: string; failed: boolean } | undefined;
  /** Its steps are in this iteration, and have ids between these. Undefined if no branch was opened for it. */
  branch: { iteration: number[]; after: number; before: number; status: string } | undefined;
}

/** One call to the model, with what was new in its request. */
export interface Turn {
  step: Step;
  model: string;
  system: string;
  asked: Json[];
  text: string;
  calls: Call[];
}

/** One visit to an `llm` or `agent` node. */
export interface Talk {
  first: Step;
  /** The messages that its session held. */
  earlier: Json[];
  turns: Turn[];
}

export const textOf = (message: Json | undefined, key = "text") => asText(getIn(message, [key]));

const isTurn = ({ request }: Step) => asObject(request).has("messages");
const messagesOf = (step: Step | undefined) => asArray(getIn(step?.request, ["messages"]));

/** From the steps of one node, in order. */
export function talksIn(steps: readonly Step[]): Talk[] {
  const visits: Step[][] = [];
  const latest = new Map<string, Step[]>();
  for (const step of steps) {
    const place = step.iteration.join(".");
    const visit = latest.get(place);
    // A retry of the run takes a failed round again.
    if (visit?.at(-1)!.status === "error" && visit.at(-1)!.round === step.round && visit.length > 1) visit.pop();
    if (visit && (step.round ?? 1) > 1) visit.push(step);
    else latest.set(place, visits[visits.push([step]) - 1]!);
  }
  return visits.map((visit) => ({
    first: visit[0]!,
    earlier: visit
      .filter(({ request }) => asObject(request).has("join"))
      .flatMap(({ data }) => asArray(getIn(data, ["entries"])).flatMap(asArray)),
    turns: visit.flatMap((step, at) => (isTurn(step) ? turnOf(step, visit[at + 1], visit[at + 2]) : [])),
  }));
}

/** The round after a turn runs its calls, and the one after that carries their results in the same order. */
function turnOf(step: Step, calling: Step | undefined, next: Step | undefined): Turn {
  const results = messagesOf(next).filter((message) => textOf(message, "role") === "tool");
  const before = next ? Number(next.stepId) : Infinity;
  const callOf = (call: Json, index: number): Call => ({
    name: textOf(call, "name"),
    arguments: getIn(call, ["arguments"]) ?? null,
    result: results[index]
      ? { text: textOf(results[index]), failed: asObject(results[index]).has("failed") }
      : undefined,
    branch:
      calling?.request === null
        ? { iteration: [...step.iteration, index], after: Number(calling.stepId), before, status: calling.status }
        : undefined,
  });
  return {
    step,
    model: textOf(step.request, "model"),
    system: textOf(step.request, "system"),
    asked: messagesOf(step).filter((message) => textOf(message, "role") === "user"),
    text: textOf(step.data) || textOf(step.error?.details),
    calls: asArray(getIn(step.data, ["calls"])).map(callOf),
  };
}

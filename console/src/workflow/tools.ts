import { asObject, getIn, type Json } from "../json/value";
import { type Port, toolPort, TOOLS, type WorkflowNode } from "./nodes";

export const talksToAModel = (type: string) => type === "llm" || type === "agent";

export function freshName(stem: string, taken: ReadonlyMap<string, Json>): string {
  let number = taken.size + 1;
  while (taken.has(`${stem}_${number}`)) number++;
  return `${stem}_${number}`;
}

/** The output of a tool that the agent does not have yet. Connecting it makes the tool. */
export const newTool = ({ config }: WorkflowNode): Port => toolPort(freshName("tool", asObject(config.get(TOOLS))), []);

/** The shape of what a tool's first node gets. Null stands for a value that is not known. */
export const argumentsOf = ({ config }: WorkflowNode, tool: string): Json =>
  new Map([...asObject(getIn(config, [TOOLS, tool, "inputSchema", "properties"])).keys()].map((key) => [key, null]));

/** Tells the nodes that an agent's calls can reach. Its `mcp` implies some, whose ids begin with its own. */
export function inToolsOf(agent: string, nodes: WorkflowNode[]): (id: string) => boolean {
  const ports = new Map(nodes.map((node) => [node.id, node.ports]));
  const reached = new Set(ports.get(agent)?.flatMap(({ tool, targets }) => (tool === undefined ? [] : targets)));
  for (const id of reached) for (const { targets } of ports.get(id) ?? []) targets.forEach((next) => reached.add(next));
  return (id) => reached.has(id) || (!ports.has(id) && [agent, ...reached].some((each) => id.startsWith(`${each}/`)));
}

/** Also of a node that an agent's `mcp` implies. */
export function typeOf(id: string, nodes: WorkflowNode[]): string {
  const written = nodes.find((node) => node.id === id);
  if (written) return written.type;
  const agent = nodes.find((node) => node.type === "agent" && id.startsWith(`${node.id}/`));
  return !agent ? "" : id.slice(agent.id.length + 1).endsWith("/approval") ? "approval" : "mcp";
}

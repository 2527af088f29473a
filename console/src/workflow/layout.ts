import { Graph, layout } from "@dagrejs/dagre";
import { ERROR_PORT, type Point, type Port, type WorkflowNode } from "./nodes";

export const NODE_WIDTH = 176;
export const COLUMN_GAP = 48;
export const ROW_GAP = 48;
const MIN_HEIGHT = 56;
const PORT_SPACING = 24;
/** Dagre recurses along paths, and a longer one could overflow the stack. */
const MAX_LAYERED_NODES = 1000;
const GRID_COLUMNS = 40;

export type Positions = ReadonlyMap<string, Point>;

/** The error port hangs below a node, and the others line its right side. */
export const sidePorts = (node: WorkflowNode) => node.ports.filter(({ id }) => id !== ERROR_PORT);
export const GRID = 8;
const onGrid = (length: number, step = GRID) => Math.ceil(length / step) * step;

/** It grows by two cells at a time, so that nodes of any height can line up by their middles. */
export const heightOf = (node: WorkflowNode) =>
  MIN_HEIGHT + onGrid(Math.max(0, sidePorts(node).length - 2) * PORT_SPACING, 2 * GRID);
export const labelWidth = ({ label }: Port) => (label ? onGrid(6 * label.length + 8) : 0);

/** A node with the labels of its ports. */
const reachOf = (node: WorkflowNode) => NODE_WIDTH + Math.max(0, ...sidePorts(node).map(labelWidth));

export function portPoint(node: WorkflowNode, portId: string): Point {
  if (portId === ERROR_PORT) return { x: NODE_WIDTH - 40, y: heightOf(node) };
  const ports = sidePorts(node);
  const fromMiddle = ports.findIndex(({ id }) => id === portId) - (ports.length - 1) / 2;
  return { x: NODE_WIDTH, y: heightOf(node) / 2 + fromMiddle * PORT_SPACING };
}

/** Where each node is drawn: at its own `position`, or else arranged below the nodes that have one. */
export function positionsOf(nodes: WorkflowNode[]): Positions {
  const placed = nodes.flatMap((node) => (node.position ? [[node.id, node.position] as const] : []));
  const top = placed.length ? Math.max(...placed.map(([, { y }]) => y)) + MIN_HEIGHT + 2 * ROW_GAP : 0;
  const arranged = [...arrange(nodes.filter(({ position }) => !position))];
  return new Map([...placed, ...arranged.map(([id, { x, y }]) => [id, { x, y: y + top }] as const)]);
}

// Typing in a field changes no shape, and must not cost a layout for each key.
let last: { shape: string; positions: Positions } | undefined;

export function arrange(nodes: WorkflowNode[]): Positions {
  if (nodes.length === 0) return new Map();
  const shape = JSON.stringify(nodes.map(({ id, ports }) => [id, ports.map(({ label, targets }) => [label, targets])]));
  if (last?.shape !== shape)
    last = { shape, positions: nodes.length > MAX_LAYERED_NODES ? grid(nodes) : layered(nodes) };
  return last.positions;
}

function grid(nodes: WorkflowNode[]): Positions {
  const cell = (index: number) => ({
    x: (index % GRID_COLUMNS) * (NODE_WIDTH + COLUMN_GAP),
    y: Math.floor(index / GRID_COLUMNS) * 4 * ROW_GAP,
  });
  return new Map(nodes.map(({ id }, index) => [id, cell(index)]));
}

function layered(nodes: WorkflowNode[]): Positions {
  const graph = new Graph().setGraph({ rankdir: "LR", ranksep: COLUMN_GAP, nodesep: ROW_GAP, edgesep: ROW_GAP });
  // Users' ids may be any text, and the graph keeps its nodes in a plain object.
  const keys = new Map(nodes.map(({ id }, index) => [id, `n${index}`]));
  for (const node of nodes) graph.setNode(keys.get(node.id)!, { width: reachOf(node), height: heightOf(node) });
  for (const { id, ports } of nodes) {
    const targets = ports.flatMap((port) => port.targets);
    for (const target of targets)
      if (keys.has(target) && target !== id) graph.setEdge(keys.get(id)!, keys.get(target)!, {});
  }
  // Without the reordering passes, branches keep the order of their ports.
  layout(graph, { disableOptimalOrderHeuristic: true });
  return new Map(
    nodes.map((node) => {
      const { x, y } = graph.node(keys.get(node.id)!);
      return [node.id, { x: onGrid(x - reachOf(node) / 2), y: onGrid(y - heightOf(node) / 2) }];
    }),
  );
}

/** The first spot at or below `wanted` where a new node covers no other. */
export function freeSpot(positions: Positions, wanted: Point): Point {
  const taken = [...positions.values()];
  const covers = (y: number) =>
    taken.some((other) => Math.abs(other.x - wanted.x) < NODE_WIDTH && Math.abs(other.y - y) < MIN_HEIGHT + 16);
  let { y } = wanted;
  while (covers(y)) y += MIN_HEIGHT + ROW_GAP;
  return { x: wanted.x, y };
}

import { type Edge, type Node, type NodeHandle, Position } from "@xyflow/react";

import { type NodeActivity, visitsOf } from "../api/runs";

import { titleOf } from "../workflow/appearance";
import type { Link } from "../workflow/edits";
import { heightOf, NODE_WIDTH, portPoint, type Positions } from "../workflow/layout";
import { ERROR_PORT, type Port, type WorkflowNode } from "../workflow/nodes";
import { CLEARANCE, laneFor } from "./routing";

export type CardData = {
  node: WorkflowNode;
  isStart: boolean;
  /** The ids of those whose runs begin here. */
  triggers: string;
  /** Its problems, one a line. */
  problems: string;
  warnings: string;
  status: string | undefined;
  visits: number;
  failures: number;
  rounds: number;
};
export type Card = Node<CardData, "card">;
export type Wire = Edge<{ link: Link; lane: number | undefined; taken: boolean }, "wire">;

type Remarks = ReadonlyMap<string | undefined, { message: string }[]>;

export interface Drawing {
  nodes: WorkflowNode[];
  positions: Positions;
  start: string;
  triggers?: ReadonlyMap<string, string[]>;
  problems?: Remarks;
  warnings?: Remarks;
  /** What a run did, by node id. */
  activity?: ReadonlyMap<string, NodeActivity>;
  /** The node whose failure ended that run. */
  failedAt?: string | null;
}

const HANDLE_SIZE = 10;

// React Flow redraws an element whenever its identity changes, so an unchanged one is handed over again.
const lastCard = new WeakMap<WorkflowNode, Card>();
const lastWires = new WeakMap<Port, Wire[]>();

const alike = <T extends object>(a: T, b: T) => (Object.keys(a) as (keyof T)[]).every((key) => a[key] === b[key]);

function reused<Key extends object, T>(cache: WeakMap<Key, T>, key: Key, fresh: T, same: (before: T) => boolean): T {
  const before = cache.get(key);
  if (before && same(before)) return before;
  cache.set(key, fresh);
  return fresh;
}

const linesOn = (id: string, remarks: Remarks | undefined) =>
  (remarks?.get(id) ?? []).map(({ message }) => message).join("\n");

export function cardsOf(drawing: Drawing): Card[] {
  const { nodes, positions, start, triggers, problems, warnings, activity, failedAt } = drawing;
  return nodes.map((node) => {
    const size = { width: NODE_WIDTH, height: heightOf(node) };
    const did = activity?.get(node.id);
    const card: Card = {
      id: node.id,
      type: "card",
      position: positions.get(node.id)!,
      ariaLabel: `${titleOf(node)} (${node.id})`,
      // Known sizes and handles let React Flow place nodes and edges that it has never drawn.
      ...size,
      measured: size,
      handles: handlesOf(node),
      data: {
        node,
        isStart: node.id === start,
        triggers: triggers?.get(node.id)?.join(", ") ?? "",
        problems: linesOn(node.id, problems),
        warnings: linesOn(node.id, warnings),
        status: did && statusOf(did, node.id === failedAt),
        visits: visitsOf(did),
        failures: did?.error ?? 0,
        rounds: did?.rounds ?? 0,
      },
    };
    return reused(
      lastCard,
      node,
      card,
      ({ data, position }) => alike(data, card.data) && alike(position, card.position),
    );
  });
}

function statusOf({ running, waiting, error, cancelled }: NodeActivity, fatal: boolean): string {
  if (running || waiting) return running ? "running" : "waiting";
  if (fatal) return "error";
  if (error) return "recovered";
  return cancelled ? "cancelled" : "success";
}

function handlesOf(node: WorkflowNode): NodeHandle[] {
  const box = (x: number, y: number) => ({
    x: x - HANDLE_SIZE / 2,
    y: y - HANDLE_SIZE / 2,
    width: HANDLE_SIZE,
    height: HANDLE_SIZE,
  });
  const outputs = node.ports.map(({ id }): NodeHandle => {
    const { x, y } = portPoint(node, id);
    return { id, type: "source", position: id === ERROR_PORT ? Position.Bottom : Position.Right, ...box(x, y) };
  });
  return [{ type: "target", position: Position.Left, ...box(0, heightOf(node) / 2) }, ...outputs];
}

export function wiresOf({ nodes, positions, activity }: Drawing): Wire[] {
  const boxes = new Map(
    nodes.map((node) => [node.id, { ...positions.get(node.id)!, width: NODE_WIDTH, height: heightOf(node) }]),
  );
  const obstacles = [...boxes.values()];

  function wireOf(node: WorkflowNode, port: Port, target: string): Wire {
    const [from, to, offset] = [boxes.get(node.id)!, boxes.get(target)!, portPoint(node, port.id)];
    const drop = port.id === ERROR_PORT ? CLEARANCE : 0;
    const lane = laneFor(
      { x: from.x + offset.x, y: from.y + offset.y + drop },
      { x: to.x, y: to.y + to.height / 2 },
      obstacles,
    );
    const did = activity?.get(node.id);
    return {
      id: JSON.stringify([node.id, port.id, target]),
      type: "wire",
      source: node.id,
      sourceHandle: port.id,
      target,
      data: {
        link: { source: node.id, port, target },
        lane,
        taken:
          port.tool === undefined
            ? Boolean(did?.next.has(target) && (port.id !== ERROR_PORT || did.error))
            : Boolean(did && activity?.has(target)),
      },
    };
  }

  function wiresFrom(node: WorkflowNode, port: Port): Wire[] {
    const wires = [...new Set(port.targets)]
      .filter((target) => boxes.has(target))
      .map((target) => wireOf(node, port, target));
    const same = ({ id, data }: Wire, index: number) =>
      id === wires[index]!.id && data!.lane === wires[index]!.data!.lane && data!.taken === wires[index]!.data!.taken;
    return reused(lastWires, port, wires, (before) => before.length === wires.length && before.every(same));
  }

  return nodes.flatMap((node) => node.ports.flatMap((port) => wiresFrom(node, port)));
}

import { Handle, type NodeProps, Position } from "@xyflow/react";
import { Plus, TriangleAlert, Zap } from "lucide-react";
import { memo, use } from "react";
import { shallow } from "zustand/shallow";
import { classes } from "../ui/classes";
import { count, plural } from "../ui/format";
import { lookOf, StatusIcon } from "../ui/Status";
import { subtitleOf, titleOf } from "../workflow/appearance";
import { portPoint } from "../workflow/layout";
import { ERROR_PORT, type Port, type WorkflowNode } from "../workflow/nodes";
import { newTool } from "../workflow/tools";
import { CanvasActionsContext } from "./actions";
import type { Card } from "./elements";
import { TypeIcon } from "./TypeIcon";

const PAGED = new Set(["http", "api"]);

function Output({ node, port }: { node: WorkflowNode; port: Port }) {
  const actions = use(CanvasActionsContext);
  const isError = port.id === ERROR_PORT;
  const free = port.targets.length === 0;
  const { x, y } = portPoint(node, port.id);
  return (
    <div
      className={classes("port", isError && "error", port.tool !== undefined && "tool", free && "free")}
      style={{ left: x, top: y }}
    >
      <Handle
        id={port.id}
        type="source"
        position={isError ? Position.Bottom : Position.Right}
        isConnectable={actions !== null}
      />
      {port.label && <span className="port-label">{port.label}</span>}
      {actions && free && !isError && (
        <button
          type="button"
          className="port-add nodrag"
          aria-label={`Add a node after ${node.id} ${port.label}`.trim()}
          onClick={(event) => {
            event.stopPropagation();
            actions.addAfter({ source: node.id, port });
          }}
        >
          <Plus />
        </button>
      )}
    </div>
  );
}

function AddTool({ node }: { node: WorkflowNode }) {
  const actions = use(CanvasActionsContext);
  if (!actions) return null;
  return (
    <button
      type="button"
      className="tool-add nodrag"
      aria-label={`Add a tool to ${node.id}`}
      onClick={(event) => {
        event.stopPropagation();
        actions.addAfter({ source: node.id, port: newTool(node) });
      }}
    >
      <Plus />
      Tool
    </button>
  );
}

function NodeCardView({
  data: { node, isStart, triggers, problems, warnings, status, visits, failures, rounds },
  isConnectable,
}: NodeProps<Card>) {
  const remarks = problems || (status ? "" : warnings);
  const tone = problems ? "red" : remarks ? "amber" : status && lookOf(status).tone;
  const subtitle = subtitleOf(node);
  return (
    <div className="node-card" data-tone={tone} data-status={status} data-invalid={problems ? "" : undefined}>
      <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
      <TypeIcon type={node.type} />
      <div className="grow">
        <div className="node-title truncate">{titleOf(node)}</div>
        <div className="node-subtitle truncate">{subtitle || node.id}</div>
      </div>
      {(triggers || (isStart && node.type !== "start")) && (
        <span className="node-start" title={triggers && `Runs of these triggers begin here: ${triggers}`}>
          {isStart && node.type !== "start" && <span>Starts here</span>}
          {triggers && <Zap aria-label="Triggers" />}
          <span className="truncate">{triggers}</span>
        </span>
      )}
      {subtitle && <span className="node-id truncate">{node.id}</span>}
      {remarks ? (
        <span className="node-mark" title={remarks}>
          <TriangleAlert aria-label={problems ? "Has problems" : "Has warnings"} />
        </span>
      ) : (
        status && (
          <span className="node-mark">
            <StatusIcon status={status} />
            {visits > 1 && (failures ? `${count(failures)} of ${count(visits)} failed` : count(visits))}
            {visits <= 1 &&
              rounds > 1 &&
              node.type !== "agent" &&
              plural(rounds, PAGED.has(node.type) ? "page" : "round")}
          </span>
        )
      )}
      {node.ports.map((port) => (
        <Output key={port.id} node={node} port={port} />
      ))}
      {node.type === "agent" && <AddTool node={node} />}
    </div>
  );
}

export const NodeCard = memo(NodeCardView, (before, after) => shallow(before.data, after.data));

import { BaseEdge, EdgeLabelRenderer, type EdgeProps, getSmoothStepPath } from "@xyflow/react";
import { Plus, Trash2 } from "lucide-react";
import { use } from "react";
import { IconButton } from "../ui/Button";
import { classes } from "../ui/classes";
import { labelWidth } from "../workflow/layout";
import { ERROR_PORT } from "../workflow/nodes";
import { CanvasActionsContext } from "./actions";
import type { Wire } from "./elements";
import { downwardPath, forwardPath } from "./routing";

const HEAD_LENGTH = 4;

export function WireLine(props: EdgeProps<Wire>) {
  const actions = use(CanvasActionsContext);
  const { sourceX, sourceY, targetX, targetY, selected } = props;
  const { link, lane, taken } = props.data!;
  const isError = link.port.id === ERROR_PORT;
  const from = { x: sourceX, y: sourceY };
  const to = { x: targetX - HEAD_LENGTH, y: targetY };
  const [path, x, y] =
    targetX < sourceX
      ? getSmoothStepPath({ ...props, borderRadius: 14, offset: 22, centerY: lane })
      : isError
        ? downwardPath(from, to, lane)
        : forwardPath(from, to, labelWidth(link.port), lane);
  return (
    <g className={classes("wire", isError && "error", link.port.tool !== undefined && "tool", taken && "taken")}>
      <BaseEdge path={path} />
      <path className="wire-head" d={`M${targetX + 3} ${targetY} l-8 -4.5 v9 z`} />
      {actions && selected && (
        <EdgeLabelRenderer>
          <div className="wire-tools toolbar nopan" style={{ left: x, top: y }}>
            <IconButton small icon={Plus} label="Insert a node" onClick={() => actions.addBetween(link)} />
            <IconButton small icon={Trash2} label="Remove the connection" onClick={() => actions.disconnect(link)} />
          </div>
        </EdgeLabelRenderer>
      )}
    </g>
  );
}

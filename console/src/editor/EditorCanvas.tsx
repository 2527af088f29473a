import { type OnConnectEnd, Panel, useReactFlow } from "@xyflow/react";
import { MousePointerClick, Plus, Wand } from "lucide-react";
import { type DragEvent, useMemo, useRef, useState } from "react";
import { useActivity } from "../api/runs";
import { type CanvasActions, CanvasActionsContext } from "../canvas/actions";
import { Canvas, FIT } from "../canvas/Canvas";
import { useReveal } from "../canvas/useReveal";
import { object } from "../json/value";
import { Button, IconButton } from "../ui/Button";
import { useShortcuts } from "../ui/keys";
import { Empty } from "../ui/states";
import { GRID, NODE_WIDTH, positionsOf } from "../workflow/layout";
import { startOf } from "../workflow/nodes";
import { nodeOf } from "../workflow/problems";
import { triggersByNode } from "../workflow/triggers";
import type { Commands, Placement } from "./commands";
import { useEditor, useNodes, useWorkbench } from "./context";
import { DRAGGED_TYPE, Palette, type Offer } from "./Palette";
import { useCanvasKeys } from "./useCanvasKeys";
import { useFlowState } from "./useFlowState";

const SNAP: [number, number] = [GRID, GRID];
/** A port's label and its + button stand this far out from their node. */
const ADD_BUTTON_REACH = 88;
const DELETE_KEYS = ["Delete", "Backspace"];

export function EditorCanvas({ commands, traced }: { commands: Commands; traced: boolean }) {
  const { verdict, lastRun } = useWorkbench();
  const { problems, warnings } = verdict;
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const nodes = useNodes();
  const start = useEditor((state) => startOf(state.document));
  const definition = useEditor((state) => state.document);
  const only = useEditor(({ selection }) => (selection.size === 1 ? [...selection][0] : undefined));
  const [placement, setPlacement] = useState<Placement | undefined>(nodes.length ? undefined : {});
  const recorded = useActivity(traced ? lastRun : undefined).data;
  const activity = traced ? recorded : undefined;
  const failedAt = lastRun?.error?.nodeId;
  const drawing = useMemo(
    () => ({
      nodes,
      start,
      triggers: triggersByNode(definition),
      positions: positionsOf(nodes),
      problems: Map.groupBy(problems, nodeOf),
      warnings: Map.groupBy(warnings, nodeOf),
      activity,
      failedAt,
    }),
    [nodes, start, definition, problems, warnings, activity, failedAt],
  );
  const actions = useMemo<CanvasActions>(
    () => ({
      addAfter: (after) => setPlacement({ after }),
      addBetween: (link) => setPlacement({ after: link, before: link.target }),
      disconnect: (link) => commands.remove(new Set(), [link]),
    }),
    [commands],
  );

  const cardAt = (clientX: number, clientY: number) => {
    const { x, y } = flow.screenToFlowPosition({ x: clientX, y: clientY });
    return { x: x - NODE_WIDTH / 2, y: y - 28 };
  };
  const middle = () => {
    const { x, y, width, height } = frame.current!.getBoundingClientRect();
    return cardAt(x + width / 2, y + height / 2);
  };
  const outlet = (source: string, portId: string | null | undefined) => ({
    source,
    port: nodes.find(({ id }) => id === source)!.ports.find(({ id }) => id === portId)!,
  });
  const add = ({ type, preset }: Offer, where: Placement) => {
    commands.add(type, where, middle(), object(preset));
    setPlacement(undefined);
  };
  const drop = (event: DragEvent) => {
    event.preventDefault();
    const dragged = event.dataTransfer.getData(DRAGGED_TYPE);
    if (dragged) add(JSON.parse(dragged), { ...placement, at: cardAt(event.clientX, event.clientY) });
  };
  /** A connection may be dropped anywhere on a node, or on the empty canvas to add one. */
  const endConnection: OnConnectEnd = (event, { isValid, fromHandle }) => {
    if (isValid || fromHandle?.type !== "source") return;
    const { clientX, clientY } = "changedTouches" in event ? event.changedTouches[0]! : event;
    const after = outlet(fromHandle.nodeId, fromHandle.id);
    const target = document.elementFromPoint(clientX, clientY)?.closest<HTMLElement>(".react-flow__node")?.dataset.id;
    if (target === undefined) setPlacement({ after, at: cardAt(clientX + (NODE_WIDTH * flow.getZoom()) / 2, clientY) });
    else if (target !== after.source) commands.connect({ ...after, target });
  };
  const tidy = () => {
    commands.tidy();
    void flow.fitView(FIT);
  };

  useCanvasKeys(commands, (fragment) => {
    commands.paste(fragment, middle());
    setPlacement(undefined);
    if (nodes.length === 0) void flow.fitView(FIT);
  });
  useShortcuts({ n: () => setPlacement({}) });
  useReveal(only, ADD_BUTTON_REACH);

  return (
    <div ref={frame} className="workspace-main">
      <CanvasActionsContext value={actions}>
        <Canvas
          {...useFlowState(drawing, commands)}
          focus={only ?? start}
          snapToGrid
          snapGrid={SNAP}
          selectNodesOnDrag={false}
          deleteKeyCode={DELETE_KEYS}
          onConnect={({ source, sourceHandle, target }) =>
            commands.connect({ ...outlet(source, sourceHandle), target })
          }
          onConnectEnd={endConnection}
          onDelete={(removed) =>
            commands.remove(
              new Set(removed.nodes.map(({ id }) => id)),
              removed.edges.map(({ data }) => data!.link),
            )
          }
          onDragOver={(event) => event.preventDefault()}
          onDrop={drop}
          onMoveStart={(event) => event && setPlacement(undefined)}
          onNodeClick={() => setPlacement(undefined)}
        >
          <Panel position="top-left" className="row">
            <Button icon={Plus} onClick={() => setPlacement(placement ? undefined : {})}>
              Add node <kbd aria-hidden>N</kbd>
            </Button>
            <div className="toolbar">
              <IconButton
                small
                icon={Wand}
                label="Tidy up"
                disabled={nodes.length === 0 && "There are no nodes to tidy up."}
                onClick={tidy}
              />
            </div>
          </Panel>
        </Canvas>
      </CanvasActionsContext>
      {nodes.length === 0 && (
        <div className="canvas-hint">
          <Empty icon={MousePointerClick} title="Begin with a Start node">
            Pick a node or drag it here. You can also paste a whole workflow as JSON.
          </Empty>
        </div>
      )}
      {placement && <Palette onPick={(offer) => add(offer, placement)} onClose={() => setPlacement(undefined)} />}
    </div>
  );
}

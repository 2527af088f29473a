import { useMemo } from "react";
import { type Run, useActivity } from "../api/runs";
import { Canvas } from "../canvas/Canvas";
import { cardsOf, wiresOf } from "../canvas/elements";
import { useReveal } from "../canvas/useReveal";
import { LoadFailure } from "../ui/states";
import { positionsOf } from "../workflow/layout";
import type { WorkflowNode } from "../workflow/nodes";

interface Props {
  run: Run;
  nodes: WorkflowNode[];
  start: string;
  selected: string | undefined;
  onSelect: (id: string | undefined) => void;
}

export function RunGraph({ run, nodes, start, selected, onSelect }: Props) {
  const query = useActivity(run);
  const activity = query.data;
  const failedAt = run.error?.nodeId;
  const drawing = useMemo(
    () => ({ nodes, start, positions: positionsOf(nodes), activity, failedAt }),
    [nodes, start, activity, failedAt],
  );
  const cards = useMemo(
    () => cardsOf(drawing).map((card) => (card.id === selected ? { ...card, selected: true } : card)),
    [drawing, selected],
  );
  const wires = useMemo(
    () => wiresOf(drawing).map((wire) => ({ ...wire, selectable: false, focusable: false })),
    [drawing],
  );
  useReveal(selected);
  const focus = selected ?? start;
  // On a phone, a whole graph would be too small to read.
  const close = matchMedia("(width < 760px)").matches && { fitViewOptions: { maxZoom: 0.8, nodes: [{ id: focus }] } };
  return (
    <>
      <Canvas
        className="traced"
        nodes={cards}
        edges={wires}
        focus={focus}
        {...close}
        nodesDraggable={false}
        nodesConnectable={false}
        deleteKeyCode={null}
        onNodesChange={(changes) => {
          const picked = [...changes].find((change) => change.type === "select" && change.selected);
          if (picked) onSelect(picked.id);
        }}
        onPaneClick={() => onSelect(undefined)}
      />
      <LoadFailure what="The progress of the nodes" query={query} />
    </>
  );
}

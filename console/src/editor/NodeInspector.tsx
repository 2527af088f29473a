import { CopyPlus, Flag, History, Play, Trash2 } from "lucide-react";
import { useState } from "react";
import { useLock } from "../api/session";
import { TypeIcon } from "../canvas/TypeIcon";
import { setIn } from "../json/value";
import { FailureNotice } from "../runs/FailureNotice";
import { NodeSteps } from "../runs/NodeSteps";
import { IconButton } from "../ui/Button";
import { SidePanel } from "../ui/SidePanel";
import { Empty } from "../ui/states";
import { Tabs } from "../ui/Tabs";
import { appearance, titleOf } from "../workflow/appearance";
import { startOf, type WorkflowNode } from "../workflow/nodes";
import type { Commands } from "./commands";
import { useEditor, useWorkbench } from "./context";
import { NodeForm } from "./NodeForm";

export function NodeInspector({ node, commands }: { node: WorkflowNode; commands: Commands }) {
  const { store, lastRun, offerRun } = useWorkbench();
  const { edit, select } = store.getState();
  const isStart = useEditor((state) => startOf(state.document) === node.id);
  const [tab, setTab] = useState<"settings" | "run">("settings");
  const actions = (
    <>
      <IconButton
        small
        icon={Play}
        label="Run up to this node"
        disabled={useLock("admin")}
        onClick={() => offerRun({ upTo: node.id, onStarted: () => setTab("run") })}
      />
      {!isStart && (
        <IconButton
          small
          icon={Flag}
          label="Start the workflow here"
          onClick={() => edit((document) => setIn(document, ["start"], node.id))}
        />
      )}
      <IconButton small icon={CopyPlus} label="Duplicate the node" onClick={commands.duplicate} />
      <IconButton small icon={Trash2} label="Delete the node" onClick={() => commands.remove(new Set([node.id]))} />
    </>
  );
  return (
    <SidePanel
      label="Node"
      icon={<TypeIcon type={node.type} />}
      title={titleOf(node)}
      subtitle={node.label ? `${appearance(node.type).name} · ${node.id}` : node.id}
      actions={actions}
      onClose={() => select([])}
    >
      <Tabs label="Node" options={{ settings: "Settings", run: "Last run" }} value={tab} onChange={setTab} />
      <div key={node.id + tab} className="panel-body stack">
        {lastRun?.error?.nodeId === node.id && (
          <FailureNotice failure={lastRun.error} lead="The last run failed here" />
        )}
        {tab === "settings" && <NodeForm node={node} />}
        {tab === "run" &&
          (lastRun ? (
            <NodeSteps run={lastRun} nodeId={node.id} />
          ) : (
            <Empty icon={History} title="No run yet">
              Run the workflow to see what goes in and out of this node.
            </Empty>
          ))}
      </div>
    </SidePanel>
  );
}

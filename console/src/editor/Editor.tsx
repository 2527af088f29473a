import "./editor.css";
import { ReactFlowProvider } from "@xyflow/react";
import { Download, Redo2, Settings2, Undo2, Zap } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import { renameNodes } from "../api/workflows";
import { pretty } from "../json/print";
import { runPage } from "../navigation/routes";
import { Button, IconButton } from "../ui/Button";
import { download } from "../ui/download";
import { MOD } from "../ui/keys";
import { Notice } from "../ui/Notice";
import { Status } from "../ui/Status";
import { Tabs } from "../ui/Tabs";
import { Time } from "../ui/Time";
import { nodeOf, type Problem } from "../workflow/problems";
import { commandsFor } from "./commands";
import { useEditor, useNodes, useWorkbench } from "./context";
import { EditorCanvas } from "./EditorCanvas";
import { JsonView } from "./JsonView";
import { NodeInspector } from "./NodeInspector";
import { ProblemList } from "./ProblemList";
import { TriggerSettings } from "./TriggerSettings";
import { WorkflowSettings } from "./WorkflowSettings";

export function Editor({ traced }: { traced: boolean }) {
  const { name, store, catalog, verdict, lastRun } = useWorkbench();
  const { undo, redo, dropTyped, select, selection, past, future, typed, renames, document } = useEditor(
    (state) => state,
  );
  const nodes = useNodes();
  const commands = useMemo(() => commandsFor(store, catalog, renameNodes), [store, catalog]);
  const [view, setView] = useState<"canvas" | "json">("canvas");
  const [panel, setPanel] = useState<"settings" | "triggers">();
  const node = view === "canvas" && selection.size === 1 ? nodes.find(({ id }) => selection.has(id)) : undefined;

  const show = (chosen: typeof panel) => {
    select([]);
    setPanel(chosen);
  };
  const open = (problem: Problem) => {
    const id = nodeOf(problem);
    if (id === undefined) return show(problem.path[0] === "triggers" ? "triggers" : "settings");
    setView("canvas");
    select([id]);
  };

  return (
    <div className="workspace">
      <div className="workspace-main">
        {typed?.error && (
          <div className="banner">
            <Notice
              tone="red"
              actions={
                <Button small onClick={dropTyped}>
                  Back to the last valid JSON
                </Button>
              }
            >
              The JSON view has an error. {typed.error}.
              {typed.outdated && " Its text lacks your later edits, and will replace them once it is valid."}
            </Notice>
          </div>
        )}
        {view === "json" ? (
          <JsonView />
        ) : (
          <ReactFlowProvider>
            <EditorCanvas commands={commands} traced={traced} />
          </ReactFlowProvider>
        )}
        <footer className="editor-bar row">
          <Tabs
            look="segments"
            label="View"
            options={{ canvas: "Canvas", json: "JSON" }}
            value={view}
            onChange={setView}
          />
          <div>
            <IconButton
              icon={Undo2}
              label={`Undo (${MOD}+Z)`}
              disabled={past.length + renames.length === 0 && "There is nothing to undo."}
              onClick={undo}
            />
            <IconButton
              icon={Redo2}
              label={`Redo (${MOD}+Shift+Z)`}
              disabled={future.length === 0 && "There is nothing to redo."}
              onClick={redo}
            />
            <IconButton
              icon={Download}
              label="Download as JSON"
              onClick={() => download(`${name}.json`, new Blob([`${pretty(document)}\n`]))}
            />
          </div>
          {nodes.length > 0 && <ProblemList verdict={verdict} onOpen={open} />}
          <span className="grow" />
          {lastRun && (
            <Link className="row small muted last-run" href={runPage(lastRun.workflowId)}>
              <span className="truncate">
                Last {lastRun.draft && "draft "}run <Time at={lastRun.startedAt} />
              </span>
              <Status status={lastRun.status} />
            </Link>
          )}
          <Button variant="ghost" icon={Zap} onClick={() => show("triggers")}>
            Triggers
          </Button>
          <Button variant="ghost" icon={Settings2} onClick={() => show("settings")}>
            Settings
          </Button>
        </footer>
      </div>
      {node ? (
        <NodeInspector node={node} commands={commands} />
      ) : panel === "triggers" ? (
        <TriggerSettings onClose={() => setPanel(undefined)} />
      ) : (
        panel && <WorkflowSettings onClose={() => setPanel(undefined)} />
      )}
    </div>
  );
}

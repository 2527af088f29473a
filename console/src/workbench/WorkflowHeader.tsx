import { Play, Rocket } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useLock } from "../api/session";
import { useEditor, useWorkbench } from "../editor/context";
import { isDirty } from "../editor/store";
import { PauseButton, PausedMark } from "../holds/Holds";
import { WORKFLOW_TABS, workflowPage } from "../navigation/routes";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { sentence } from "../ui/format";
import { MOD, useShortcuts } from "../ui/keys";
import { toast } from "../ui/toasts";
import { DeployDialog } from "./DeployDialog";

export function WorkflowHeader({ tab }: { tab: string }) {
  const { name, store, offerRun } = useWorkbench();
  const version = useEditor((state) => state.deployed?.version);
  const dirty = useEditor(isDirty);
  const deployLock = useLock("admin");
  const runLock = useLock(dirty ? "admin" : "run");
  const [deploying, setDeploying] = useState(false);
  useShortcuts(
    { "mod+s": () => deployLock || setDeploying(true), "mod+enter": () => runLock || offerRun({}) },
    { whileTyping: true },
  );

  const discard = () => {
    store.getState().discard();
    toast("Discarded the draft. Undo brings it back.", "neutral");
  };
  return (
    <header className="workspace-header">
      <Link href="/workflows" className="muted">
        Workflows
      </Link>
      <span className="muted">/</span>
      <h1 className="truncate">{name}</h1>
      {version && <Badge>v{version}</Badge>}
      {dirty && <Badge tone="amber">Draft</Badge>}
      <PausedMark kind="workflow" name={name} />
      <nav className="tabs" aria-label="Workflow">
        {WORKFLOW_TABS.slice(0, version ? undefined : 1).map((key) => (
          <Link key={key} href={workflowPage(name, key)} aria-current={key === tab ? "page" : undefined}>
            {sentence(key || "editor")}
          </Link>
        ))}
      </nav>
      {dirty && version && (
        <Button variant="ghost" onClick={discard}>
          Discard draft
        </Button>
      )}
      {version && <PauseButton kind="workflow" name={name} />}
      <Button icon={Play} disabled={runLock} title={`${MOD}+Enter`} onClick={() => offerRun({})}>
        Run
      </Button>
      <Button
        icon={Rocket}
        variant={dirty ? "primary" : undefined}
        disabled={deployLock}
        title={`${MOD}+S`}
        onClick={() => setDeploying(true)}
      >
        Deploy
      </Button>
      {deploying && <DeployDialog onClose={() => setDeploying(false)} />}
    </header>
  );
}

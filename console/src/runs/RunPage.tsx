import "./runs.css";
import { ReactFlowProvider } from "@xyflow/react";
import { CornerLeftUp, Pencil } from "lucide-react";
import { useMemo } from "react";
import { Link } from "wouter";
import { hasStatus, withQuery } from "../api/http";
import { type Run, type Step, useRun, useRunDefinition } from "../api/runs";
import { useSeesData } from "../api/session";
import { useCatalog } from "../api/workflows";
import { TypeIcon } from "../canvas/TypeIcon";
import { PausedNotice } from "../holds/Holds";
import { useAddress } from "../navigation/address";
import { lastRunList, runPage, workflowPage } from "../navigation/routes";
import { Badge } from "../ui/Badge";
import { CopyButton } from "../ui/Copy";
import { useShortcuts } from "../ui/keys";
import { Notice } from "../ui/Notice";
import { Title } from "../ui/Page";
import { SidePanel } from "../ui/SidePanel";
import { Loaded, NotFound } from "../ui/states";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";
import { useLastError } from "../ui/useLastError";
import { appearance } from "../workflow/appearance";
import { nodesOf } from "../workflow/nodes";
import { talksToAModel, typeOf } from "../workflow/tools";
import { firstNodeOf } from "../workflow/triggers";
import { DraftMark, PartialRun } from "./DraftRun";
import { FailureNotice } from "./FailureNotice";
import { ModelSteps } from "./ModelSteps";
import { NodeSteps, PickedStep } from "./NodeSteps";
import { LateChanges, RunActions } from "./RunActions";
import { RunGraph } from "./RunGraph";
import { RunSummary } from "./RunSummary";
import { Timeline } from "./Timeline";
import { Trigger } from "./Trigger";
import { Waits } from "./Waits";

export default function RunPage({ id }: { id: string }) {
  const run = useRun(id);
  if (hasStatus(useLastError(run), 404))
    return <NotFound title="No run has this id">Check the id. Old runs are pruned from history.</NotFound>;
  return <Loaded query={run}>{(data) => <RunView run={data} />}</Loaded>;
}

function RunHeader({ run }: { run: Run }) {
  return (
    <header className="workspace-header">
      <Title text={`Run of ${run.workflow}`} />
      <Link href={lastRunList()} className="muted">
        Runs
      </Link>
      <span className="muted">/</span>
      <h1 className="truncate">
        <Link href={workflowPage(run.workflow)}>{run.workflow}</Link>
      </h1>
      {run.draft ? <DraftMark of={run} /> : <Badge>v{run.version}</Badge>}
      <Status status={run.status} />
      <span className="muted small">
        <Time at={run.startedAt} />
      </span>
      {!run.parent && <Trigger of={run} />}
      {run.parent && (
        <Link className="button ghost small" href={runPage(run.parent)}>
          <CornerLeftUp />
          Parent run
        </Link>
      )}
      <span className="run-id row">
        <code className="muted">{run.workflowId}</code>
        <CopyButton what="run id" text={run.workflowId} />
      </span>
      <RunActions run={run} />
    </header>
  );
}

function RunView({ run }: { run: Run }) {
  const modules = useCatalog();
  const catalog = modules.data;
  const seesData = useSeesData();
  const followed = useRunDefinition(run);
  const definition = followed.data?.definition;
  const nodes = useMemo(() => (definition && catalog ? nodesOf(definition, catalog) : []), [definition, catalog]);
  const titles = useMemo(() => new Map(nodes.map((node) => [node.id, node.label || node.id])), [nodes]);

  // Until the reader picks something, a failed run shows the node that failed.
  const [{ node: picked, step: stepId, iteration, whole }, change] = useAddress();
  const pick = (id?: string, step?: Step) =>
    change({
      node: id,
      step: step?.stepId,
      iteration: step?.iteration.join("."),
      whole: id === undefined ? 1 : undefined,
    });
  const failedAt = run.error?.nodeId ?? undefined;
  const nodeId = picked ?? (whole ? undefined : failedAt);
  const type = typeOf(nodeId ?? "", nodes);
  useShortcuts({ escape: () => pick() });

  const mend = (
    <Link className="button" href={withQuery(workflowPage(run.workflow), { run: run.workflowId, node: failedAt })}>
      <Pencil />
      Fix in the editor
    </Link>
  );
  return (
    <div className="run-page">
      <RunHeader run={run} />
      <div className="banner">
        {!seesData && <Notice tone="blue">Your role shows runs without their data.</Notice>}
        {run.status === "error" && run.error && (
          <FailureNotice
            failure={run.error}
            lead={failedAt ? `${titles.get(failedAt) ?? failedAt} failed` : "The run failed"}
            actions={mend}
          />
        )}
        {run.draft && <PartialRun run={run} />}
        <LateChanges run={run} titles={titles} />
        {!run.endedAt && !run.draft && <PausedNotice workflow={run.workflow} />}
        <Waits run={run} titles={titles} />
      </div>
      <div className="workspace">
        <div className="workspace-main">
          <Loaded query={{ ...(catalog ? followed : modules), data: catalog && definition }}>
            {(document) => (
              <ReactFlowProvider>
                <RunGraph
                  run={run}
                  nodes={nodes}
                  start={firstNodeOf(document, run.trigger ?? "")}
                  selected={nodeId}
                  onSelect={(id) => pick(id)}
                />
              </ReactFlowProvider>
            )}
          </Loaded>
          <Timeline
            run={run}
            titles={titles}
            hasLoops={nodes.some(({ type }) => type === "iterator" || type === "agent")}
            isSelected={(row) => (stepId ? row.stepId === stepId : row.nodeId === nodeId)}
            onSelect={(row) => {
              pick(row.nodeId, row);
              // On a phone the panel is above the timeline, and out of sight.
              document.querySelector(".side-panel")?.scrollIntoView({ block: "nearest" });
            }}
          />
        </div>
        {nodeId === undefined ? (
          <RunSummary run={run} nodes={nodes} onSelect={(id) => pick(id)} />
        ) : (
          <SidePanel
            label="Step"
            icon={<TypeIcon type={type} />}
            title={titles.get(nodeId) ?? nodeId}
            subtitle={appearance(type).name}
            onClose={() => pick()}
          >
            <div key={stepId ?? nodeId} className="panel-body stack">
              {stepId ? (
                <PickedStep run={run} nodeId={nodeId} stepId={stepId} iteration={iteration} />
              ) : seesData && talksToAModel(type) ? (
                <ModelSteps run={run} nodeId={nodeId} nodes={nodes} />
              ) : (
                <NodeSteps run={run} nodeId={nodeId} />
              )}
            </div>
          </SidePanel>
        )}
      </div>
    </div>
  );
}

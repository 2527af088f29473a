import { Activity, MessagesSquare } from "lucide-react";
import { Link } from "wouter";
import { type Run, useActivity, useRuns } from "../api/runs";
import { Payload } from "../code/Payload";
import { runPage, runsPage } from "../navigation/routes";
import { dateTime } from "../ui/format";
import { SidePanel } from "../ui/SidePanel";
import { LoadFailure } from "../ui/states";
import { StatusIcon } from "../ui/Status";
import { Tile } from "../ui/Tile";
import type { WorkflowNode } from "../workflow/nodes";
import { talksToAModel } from "../workflow/tools";
import { Elapsed } from "./Elapsed";
import { Tags } from "./Tags";
import { Traces } from "./Traces";
import { usageText } from "./usage";

interface Props {
  run: Run;
  nodes: WorkflowNode[];
  onSelect: (id: string) => void;
}

export function RunSummary({ run, nodes, onSelect }: Props) {
  return (
    <SidePanel
      label="Run"
      icon={<Tile icon={Activity} />}
      title="The whole run"
      subtitle="Pick a node or a step to see its data"
    >
      <div className="panel-body stack">
        <dl className="facts">
          <dt>Started</dt>
          <dd>{dateTime(run.startedAt)}</dd>
          <dt>Duration</dt>
          <dd>
            <Elapsed of={run} />
          </dd>
          {run.usage && (
            <>
              <dt>Models</dt>
              <dd>{usageText(run.usage)}</dd>
            </>
          )}
        </dl>
        <Conversations run={run} nodes={nodes} onSelect={onSelect} />
        <Tags of={run} />
        <Payload label="Input" value={run.input} />
        {run.status === "success" && <Payload label="Output" value={run.output} />}
        {run.request !== null && <Payload label="Webhook request" value={run.request} />}
        <Children run={run} />
        <Traces run={run} />
      </div>
    </SidePanel>
  );
}

function Conversations({ run, nodes, onSelect }: Props) {
  const activity = useActivity(run).data;
  return nodes
    .filter(({ id, type }) => talksToAModel(type) && activity?.has(id))
    .map(({ id, label }) => (
      <button key={id} type="button" className="row link" onClick={() => onSelect(id)}>
        <MessagesSquare />
        <span className="truncate">The conversation of {label || id}</span>
      </button>
    ));
}

function Children({ run }: { run: Run }) {
  const query = useRuns({ parent: run.workflowId, pageSize: 10 });
  const { data } = query;
  if (!data?.runs.length) return <LoadFailure what="Child runs" query={query} />;
  return (
    <section className="stack tight" aria-label="Child runs">
      <h3>Child runs</h3>
      {data.runs.map((child) => (
        <Link key={child.workflowId} className="row link" href={runPage(child.workflowId)}>
          <StatusIcon status={child.status} />
          <span className="grow truncate">{child.workflow}</span>
          <span className="muted small">
            <Elapsed of={child} />
          </span>
        </Link>
      ))}
      {data.nextPageToken && (
        <Link className="link" href={runsPage({ parent: run.workflowId })}>
          All child runs
        </Link>
      )}
    </section>
  );
}

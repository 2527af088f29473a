import { Activity } from "lucide-react";
import { Link } from "wouter";
import { type Run, useRuns } from "../api/runs";
import { Payload } from "../code/Payload";
import { runPage, runsPage } from "../shell/routes";
import { dateTime } from "../ui/format";
import { SidePanel } from "../ui/SidePanel";
import { StatusIcon } from "../ui/Status";
import { Elapsed } from "./Elapsed";
import { Tags } from "./Tags";
import { Traces } from "./Traces";

export function RunSummary({ run }: { run: Run }) {
  return (
    <SidePanel
      label="Run"
      icon={
        <span className="tile" data-tone="accent">
          <Activity />
        </span>
      }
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
        </dl>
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

function Children({ run }: { run: Run }) {
  const { data } = useRuns({ parent: run.workflowId, pageSize: 10 });
  if (!data?.runs.length) return null;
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

import "./runs.css";
import { Link } from "wouter";
import type { RunSummary } from "../api/runs";
import { PausedMark } from "../holds/Holds";
import { runPage } from "../navigation/routes";
import { Status } from "../ui/Status";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { DraftMark } from "./DraftRun";
import { Elapsed } from "./Elapsed";
import { Tags } from "./Tags";
import { Trigger } from "./Trigger";
import { awaited } from "./Waits";

/** An id that Cauce made is told apart by its end. One that a caller chose means something, and is shown whole. */
const shownId = (id: string) => id.replace(/^[\da-f]{8}-[\da-f]{4}-7[\da-f-]{13}([\da-f]{8})$/, "…$1");

function Details({ run }: { run: RunSummary }) {
  const { error } = run;
  const [wait, ...otherWaits] = run.waitingOn;
  return (
    <div className="stack tight">
      {error && (
        <p className="clamp">
          <code className="toned" data-tone="red">
            {error.type}
          </code>{" "}
          {error.nodeId && `at ${error.nodeId}: `}
          <span className="muted">{error.message}</span>
        </p>
      )}
      {wait && (
        <p className="clamp">
          {wait.nodeId}{" "}
          <span className="muted">
            {awaited(wait)}
            {otherWaits.length > 0 && ", among others"}
          </span>
        </p>
      )}
      <Tags of={run} />
    </div>
  );
}

const COLUMNS: Column<RunSummary>[] = [
  { title: "Status", look: "narrow", cell: ({ status }) => <Status status={status} /> },
  {
    title: "Run",
    look: "name",
    cell: (run) => (
      <>
        <Link className="row-link" href={runPage(run.workflowId)}>
          {run.workflow}
        </Link>{" "}
        {run.draft ? <DraftMark of={run} /> : <span className="muted small">v{run.version}</span>}{" "}
        {!run.endedAt && !run.draft && <PausedMark kind="workflow" name={run.workflow} />}
        <p className="mono muted">{shownId(run.workflowId)}</p>
      </>
    ),
  },
  {
    title: "Details",
    look: "fill",
    cell: (run) => (run.error || run.waitingOn.length > 0 || Object.keys(run.tags).length > 0) && <Details run={run} />,
  },
  {
    title: "Started",
    cell: (run) => (
      <div className="lines">
        <Time at={run.startedAt} />
        <Trigger of={run} />
      </div>
    ),
  },
  { title: "Duration", look: "end", cell: (run) => <Elapsed of={run} /> },
];

export function RunTable({ runs, lead = [] }: { runs: RunSummary[]; lead?: Column<RunSummary>[] }) {
  return <Table rows={runs} rowKey={({ workflowId }) => workflowId} columns={[...lead, ...COLUMNS]} />;
}

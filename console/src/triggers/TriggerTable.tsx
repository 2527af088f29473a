import { Link } from "wouter";
import { type Schedule, switchTrigger, type TriggerState } from "../api/triggers";
import { workflowPage } from "../navigation/routes";
import { BackfillButton } from "../operations/Backfill";
import { dateTime, duration, plural, sentence } from "../ui/format";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { describeCron } from "../workflow/cron";
import { DeployingSwitch, LastFiring, ScheduleSwitch, useFiring } from "./ScheduleState";

/** A workflow's own `schedule`, or one of its `triggers`. */
type Row = Schedule | TriggerState;

const isTrigger = (row: Row) => "id" in row;

const troublesOf = (row: Row) =>
  isTrigger(row) ? [row.lastError, ...row.incidents.map(({ message }) => message)].filter(Boolean) : [];

function TriggerSwitch({ trigger }: { trigger: TriggerState }) {
  const { workflow, id, active } = trigger;
  return (
    <DeployingSwitch
      label={`Trigger ${id} of ${workflow}`}
      workflow={workflow}
      active={active}
      firing={useFiring(false)}
      deploy={() => switchTrigger(trigger, !active)}
    />
  );
}

function When({ row }: { row: Row }) {
  if (row.schedule)
    return (
      <>
        {describeCron(row.schedule)}
        <br />
        <code className="muted">{row.schedule}</code> <span className="muted small">{row.timezone}</span>
      </>
    );
  if (!isTrigger(row)) return null;
  return row.everyMs ? `Polls every ${duration(row.everyMs)}` : sentence(row.type);
}

function LastResult({ trigger }: { trigger: TriggerState }) {
  const { lastAt, lastRuns, lastError, schedule, everyMs, pollingSince } = trigger;
  const failed = lastError && !pollingSince;
  if (!lastAt) return <span className="muted">{schedule || everyMs ? "Not yet" : ""}</span>;
  const result = lastRuns ? `Started ${plural(lastRuns, "run")}` : failed ? "Failed" : "Nothing new";
  return (
    <div className="lines">
      <span className="toned" data-tone={failed ? "red" : undefined}>
        {result}
      </span>
      <span className="muted small">
        <Time at={lastAt} />
      </span>
    </div>
  );
}

function Next({ row }: { row: Row }) {
  const next = isTrigger(row) ? row.nextAt : row.nextTimes[0];
  if (useFiring(!isTrigger(row)) !== "yes") return null;
  if (isTrigger(row) && row.pollingSince)
    return (
      <div className="lines">
        Polling
        <span className="muted small">
          began <Time at={row.pollingSince} />
        </span>
      </div>
    );
  if (!next) return null;
  return (
    <div className="lines">
      <Time at={next} />
      {row.timezone && <span className="muted small">{dateTime(next, row.timezone)}</span>}
    </div>
  );
}

const WORKFLOW: Column<Row> = {
  title: "Workflow",
  look: "name",
  cell: ({ workflow }) => (
    <Link className="row-link" href={workflowPage(workflow, "triggers")}>
      {workflow}
    </Link>
  ),
};

const COLUMNS: Column<Row>[] = [
  { title: "Trigger", cell: (row) => <code>{isTrigger(row) ? row.id : "schedule"}</code> },
  {
    title: "State",
    cell: (row) => (isTrigger(row) ? <TriggerSwitch trigger={row} /> : <ScheduleSwitch schedule={row} />),
  },
  {
    title: "When",
    look: "fill",
    cell: (row) => (
      <>
        <When row={row} />
        {troublesOf(row).map((text, index) => (
          <p key={index} className="small toned" data-tone="red">
            {text}
          </p>
        ))}
      </>
    ),
  },
  { title: "Last", cell: (row) => (isTrigger(row) ? <LastResult trigger={row} /> : <LastFiring schedule={row} />) },
  { title: "Next", cell: (row) => <Next row={row} /> },
  {
    look: "end",
    cell: (row) =>
      row.schedule && <BackfillButton workflow={row.workflow} trigger={isTrigger(row) ? row.id : undefined} />,
  },
];

/** Without `schedules`, it shows one workflow's. */
export function TriggerTable({ schedules, triggers }: { schedules?: Schedule[]; triggers: TriggerState[] }) {
  return (
    <Table
      rows={[...(schedules ?? []), ...triggers].toSorted((a, b) => a.workflow.localeCompare(b.workflow))}
      rowKey={(row) => `${row.workflow}/${isTrigger(row) ? row.id : ""}`}
      columns={schedules ? [WORKFLOW, ...COLUMNS] : COLUMNS}
    />
  );
}

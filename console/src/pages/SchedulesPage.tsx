import { CalendarClock } from "lucide-react";
import { Link } from "wouter";
import { type Schedule, useSchedules } from "../api/workflows";
import { workflowPage } from "../shell/routes";
import { dateTime } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { describeCron } from "../workflow/cron";
import { LastFiring, ScheduleSwitch, useFiring } from "./ScheduleState";

function Next({ schedule: { nextTimes, timezone } }: { schedule: Schedule }) {
  const [next] = nextTimes;
  if (useFiring() !== "yes" || !next) return null;
  return (
    <div className="lines">
      <Time at={next} />
      <span className="muted small">{dateTime(next, timezone)}</span>
    </div>
  );
}

const COLUMNS: Column<Schedule>[] = [
  {
    title: "Workflow",
    look: "name",
    cell: ({ workflow }) => (
      <Link className="row-link" href={workflowPage(workflow, "triggers")}>
        {workflow}
      </Link>
    ),
  },
  { title: "State", cell: (schedule) => <ScheduleSwitch schedule={schedule} /> },
  {
    title: "When",
    look: "fill",
    cell: ({ schedule, timezone }) => (
      <>
        {describeCron(schedule)}
        <br />
        <code className="muted">{schedule}</code> <span className="muted small">{timezone}</span>
      </>
    ),
  },
  { title: "Last", cell: (schedule) => <LastFiring schedule={schedule} /> },
  { title: "Next", cell: (schedule) => <Next schedule={schedule} /> },
];

export function SchedulesPage() {
  return (
    <Page
      title="Schedules"
      summary="Times are in each schedule's own zone. A switch deploys a new version of its workflow."
    >
      <Card>
        <Loaded query={useSchedules()}>
          {(schedules) =>
            schedules.length ? (
              <Table rows={schedules} rowKey={({ workflow }) => workflow} columns={COLUMNS} />
            ) : (
              <Empty icon={CalendarClock} title="No schedules">
                Give a workflow a schedule under Settings in its editor, then deploy it.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}

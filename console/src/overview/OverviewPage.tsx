import "./overview.css";
import { Activity as ActivityIcon } from "lucide-react";
import { Link } from "wouter";
import { type Activity, type Overview, useOverview } from "../api/cluster";
import type { Query } from "../api/http";
import { useRuns } from "../api/runs";
import { PausedMark } from "../holds/Holds";
import { useAddress } from "../navigation/address";
import { runsPage } from "../navigation/routes";
import { Causes } from "../runs/Causes";
import { PERIODS_MS, startOf } from "../runs/periods";
import { RunTable } from "../runs/RunTable";
import { costText, tokensText } from "../runs/usage";
import { count, duration, percent } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { useNowMs } from "../ui/Time";
import { Chart, type Slot } from "./Chart";
import { Incidents } from "./Incidents";

/** The list of exactly the runs behind a figure. */
const counted = (filter: Query) => runsPage({ ...filter, excludeDrafts: "true" });

export function OverviewPage() {
  const [params, change] = useAddress();
  const period = PERIODS_MS.has(params.period ?? "") ? params.period! : "hour";
  const periods = (
    <Tabs
      look="segments"
      label="Period"
      options={{ hour: "Hour", day: "Day", week: "Week" }}
      value={period}
      onChange={(chosen: string) => change({ period: chosen })}
    />
  );
  return (
    <Page title="Overview" summary={`Runs that ended in the past ${period}.`} actions={periods}>
      <Incidents />
      <Loaded query={useOverview(PERIODS_MS.get(period)!)}>
        {(overview) =>
          overview.total.runs ? (
            <Figures overview={overview} period={period} />
          ) : (
            <Card>
              <Empty
                icon={ActivityIcon}
                title={`No run ended in the past ${period}`}
                action={
                  <Link className="button primary" href="/workflows">
                    Go to workflows
                  </Link>
                }
              >
                Rates, failures and durations appear here once a workflow has run.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function rate(runs: number, spanMs: number): string {
  const units = [
    ["a second", 1000],
    ["a minute", 60_000],
    ["an hour", 3_600_000],
    ["a day", 86_400_000],
  ] as const;
  const [unit, ms] = units.find(([, ms]) => runs * ms >= spanMs) ?? units[3];
  return `${count(Number(((runs * ms) / spanMs).toPrecision(3)))} ${unit}`;
}

function slotsOf({ intervals, intervalMs, sinceMs, untilMs }: Overview, valuesOf: (did: Activity) => number[]): Slot[] {
  const byStart = new Map(intervals.map((interval) => [Date.parse(interval.start), interval]));
  const first = Math.floor(sinceMs / intervalMs);
  // The gateway's clock may be ahead of this one.
  const last = Math.floor(Math.max(untilMs, ...byStart.keys()) / intervalMs);
  return Array.from({ length: last - first + 1 }, (_, index) => {
    const startMs = (first + index) * intervalMs;
    const atMs = Math.max(startMs, sinceMs);
    const [endedSince, endedUntil] = [atMs, startMs + intervalMs].map((ms) => new Date(ms).toISOString());
    const interval = byStart.get(startMs);
    return { atMs, values: interval && valuesOf(interval), href: counted({ endedSince, endedUntil }) };
  });
}

function Figures({ overview, period: ended }: { overview: Overview; period: string }) {
  const { total, exact } = overview;
  const percentile = (ms: number) => (exact ? "" : "≈ ") + duration(ms);
  const figures = [
    ["Runs", count(total.runs), rate(total.runs, PERIODS_MS.get(ended)!)],
    ["Failed", count(total.failures), `${percent(total.failures, total.runs)} of runs`, "error"],
    ["Median duration", percentile(total.p50Ms), "from start to end"],
    ["95th percentile", percentile(total.p95Ms), `99th: ${percentile(total.p99Ms)}`],
    ...(total.usage
      ? [["Models", total.usage.costUsd === null ? "Unknown" : costText(total.usage), tokensText(total.usage)]]
      : []),
  ];
  const columns: Column<Overview["workflows"][number]>[] = [
    {
      title: "Workflow",
      look: "name",
      cell: ({ workflow }) => (
        <span className="row">
          <Link className="row-link" href={counted({ workflow, ended })}>
            {workflow}
          </Link>
          <PausedMark kind="workflow" name={workflow} />
        </span>
      ),
    },
    { title: "Runs", look: "end", cell: ({ runs }) => count(runs) },
    {
      title: "Failed",
      look: "end",
      cell: ({ workflow, runs, failures }) =>
        failures ? (
          <Link className="link toned" data-tone="red" href={counted({ workflow, ended, status: "error" })}>
            {count(failures)} ({percent(failures, runs)})
          </Link>
        ) : (
          <span className="muted">0</span>
        ),
    },
    { title: "Median", look: "end", cell: ({ p50Ms }) => percentile(p50Ms) },
    { title: "95th percentile", look: "end", cell: ({ p95Ms }) => percentile(p95Ms) },
  ];
  if (total.usage)
    columns.push(
      { title: "Tokens", look: "end", cell: ({ usage }) => usage && count(usage.inputTokens + usage.outputTokens) },
      { title: "Cost", look: "end", cell: ({ usage }) => usage && costText(usage) },
    );
  return (
    <>
      <div className="figures">
        {figures.map(([name, value, note, status]) => (
          <Link key={name} className="card padded" href={counted({ ended, status })}>
            <p className="muted">{name}</p>
            <p className="figure">{value}</p>
            <p className="muted small">{note}</p>
          </Link>
        ))}
      </div>
      <div className="columns">
        <Card title="Runs">
          <Chart
            stacked
            label="Runs over time"
            series={[
              { label: "Failed", tone: "red" },
              { label: "Others", tone: "accent" },
            ]}
            slots={slotsOf(overview, ({ runs, failures }) => [failures, runs - failures])}
            format={count}
          />
        </Card>
        <Card title="Duration">
          <Chart
            label="Duration over time"
            series={[
              { label: "Median", tone: "accent" },
              { label: "95th percentile", tone: "violet" },
            ]}
            slots={slotsOf(overview, ({ p50Ms, p95Ms }) => [p50Ms, p95Ms])}
            format={duration}
          />
        </Card>
      </div>
      {total.failures > 0 && <LatestCauses key={`causes ${ended}`} ended={ended} />}
      <Card title="Busiest workflows">
        <Table rows={overview.workflows.slice(0, 10)} rowKey={({ workflow }) => workflow} columns={columns} />
      </Card>
      {total.failures > 0 && <LatestFailures key={`failures ${ended}`} ended={ended} />}
    </>
  );
}

function LatestCauses({ ended }: { ended: string }) {
  const endedSince = useNowMs((nowMs) => startOf(ended, nowMs));
  return <Causes filter={{ endedSince }} linkTo={(cause) => counted({ ended, cause })} />;
}

function LatestFailures({ ended }: { ended: string }) {
  const endedSince = useNowMs((nowMs) => startOf(ended, nowMs));
  return (
    <Card
      title="Latest failures"
      actions={
        <Link className="link" href={counted({ ended, status: "error" })}>
          All failed runs
        </Link>
      }
    >
      <Loaded query={useRuns({ status: "error", endedSince, excludeDrafts: "true", pageSize: 5 })}>
        {({ runs }) => <RunTable runs={runs} />}
      </Loaded>
    </Card>
  );
}

import { Play, Square } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import {
  type Operation,
  type Outcome,
  settled,
  stopOperation,
  type Target,
  useOperation,
  useTargets,
} from "../api/operations";
import { useLock } from "../api/session";
import { useAddress } from "../navigation/address";
import { runPage } from "../navigation/routes";
import { Badge, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { count, dateTime, plural, sentence } from "../ui/format";
import { Select } from "../ui/inputs";
import { Card, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { toastError } from "../ui/toasts";
import { useAction } from "../ui/useAction";
import { OperationDialog } from "./OperationDialog";
import { OperationStatus, Progress, Troubles } from "./Progress";
import { describeChoice, DONE, titleOf } from "./wording";

export function OperationPage({ id }: { id: string }) {
  return (
    <Loaded query={useOperation(id)}>
      {(operation) => (
        <Page
          title={titleOf(operation)}
          summary={`Started by ${operation.by}, ${dateTime(operation.createdAt)}`}
          actions={<Actions operation={operation} />}
        >
          <Card>
            <div className="padded stack">
              <div className="row wrap">
                <OperationStatus operation={operation} />
                <div className="grow">
                  <Progress operation={operation} />
                </div>
              </div>
              <Troubles operation={operation} />
              <Facts operation={operation} />
            </div>
          </Card>
          {operation.status !== "selecting" && operation.matched > 0 && <Targets operation={operation} />}
        </Page>
      )}
    </Loaded>
  );
}

function Actions({ operation }: { operation: Operation }) {
  const { id, action, filter, version, dryRun, rate, concurrency, status, endedAt } = operation;
  const locked = useLock("run");
  const [again, setAgain] = useState(false);
  const stop = useAction({ mutationFn: () => stopOperation(id), onError: toastError });
  return (
    <div className="row wrap">
      <Link className="button" href="/operations">
        All operations
      </Link>
      {endedAt ? (
        <Button icon={Play} disabled={locked} onClick={() => setAgain(true)}>
          {dryRun ? "Start for real" : "Start again"}
        </Button>
      ) : (
        <Button
          icon={Square}
          variant="danger"
          title="Act on no further runs. What is done stays."
          disabled={locked}
          busy={stop.isPending || status === "stopping"}
          onClick={() => stop.mutate()}
        >
          Stop
        </Button>
      )}
      {again && filter && (
        <OperationDialog
          proposal={{ action, filter, version, concurrency, rate: dryRun ? undefined : rate }}
          onClose={() => setAgain(false)}
        />
      )}
    </div>
  );
}

function Facts({
  operation: { action, filter, dryRun, rate, concurrency, leftOut, endedAt },
}: {
  operation: Operation;
}) {
  return (
    <dl className="facts">
      <dt>Runs</dt>
      <dd>{describeChoice(filter)}</dd>
      <dt>Pace</dt>
      <dd>
        {count(rate)} a second
        {action === "retry" &&
          !dryRun &&
          `. It waits while ${count(concurrency)} of them are queued or running, as behind a pause or a limit.`}
      </dd>
      {leftOut > 0 && (
        <>
          <dt>Children</dt>
          <dd>Not counted: {plural(leftOut, "child run")} whose parent is, since each goes with its parent.</dd>
        </>
      )}
      {endedAt && (
        <>
          <dt>Ended</dt>
          <dd>{dateTime(endedAt)}</dd>
        </>
      )}
    </dl>
  );
}

const TONES: Record<Outcome, Tone> = { done: "green", refused: "amber", skipped: "neutral", pending: "neutral" };

function Targets({ operation }: { operation: Operation }) {
  const [{ outcome = "" }, change] = useAddress();
  const targets = useTargets(operation, (outcome as Outcome) || undefined);
  const { action, dryRun, matched, done, refused, skipped, endedAt } = operation;
  const counts: Record<Outcome, number> = { done, refused, skipped, pending: matched - settled(operation) };
  const labels: Record<Outcome, string> = {
    done: sentence(`${dryRun ? "would be " : ""}${DONE[action]}`),
    refused: "Refused",
    skipped: "Skipped",
    pending: endedAt ? "Not reached" : "Pending",
  };
  const columns: Column<Target>[] = [
    {
      title: "Run",
      look: "fill",
      cell: ({ workflowId }) => (
        <Link className="row-link mono" href={runPage(workflowId)}>
          {workflowId}
        </Link>
      ),
    },
    {
      title: "Outcome",
      look: "fill",
      cell: (run) => (
        <>
          <Badge tone={TONES[run.outcome]}>{labels[run.outcome]}</Badge>{" "}
          <span className="muted">
            {run.outcome === "skipped" ? "it no longer matched, or needed no change" : run.reason}
          </span>
        </>
      ),
    },
  ];
  const options = (Object.keys(labels) as Outcome[]).map(
    (each) => [each, `${labels[each]} (${count(counts[each])})`] as const,
  );
  return (
    <Card
      title="Its runs, oldest first"
      actions={
        <Select
          className="input auto"
          label="Outcome"
          value={outcome}
          options={[["", "Any outcome"], ...options]}
          onChange={(value) => change({ outcome: value })}
        />
      }
    >
      <Loaded query={targets}>
        {(rows) =>
          rows.length ? (
            <Table rows={rows} rowKey={({ workflowId }) => workflowId} columns={columns} />
          ) : (
            <p className="padded muted">None.</p>
          )
        }
      </Loaded>
      {targets.hasNextPage && (
        <footer>
          <Button small busy={targets.isFetchingNextPage} onClick={() => targets.fetchNextPage()}>
            More
          </Button>
        </footer>
      )}
    </Card>
  );
}

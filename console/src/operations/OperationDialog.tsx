import { FlaskConical } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useLocation } from "wouter";
import { hasStatus } from "../api/http";
import { type Action, type Plan, startOperation, stopOperation, useMatchCount, useOperation } from "../api/operations";
import { cancelRun, randomId, refreshRuns, retryRun } from "../api/runs";
import { operationPage } from "../navigation/routes";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { plural, sentence } from "../ui/format";
import { Field, Select, TextInput } from "../ui/inputs";
import { LoadFailure } from "../ui/states";
import { toast } from "../ui/toasts";
import { useAction } from "../ui/useAction";
import { Progress, Troubles } from "./Progress";
import { describeChoice, DONE } from "./wording";

const EFFECTS: Record<Action, string> = {
  retry:
    "Each goes on from the node that failed. Finished nodes do not run again, so a change to one of them has no effect.",
  cancel: "Each stops where it is, and so do its child runs. This cannot be undone.",
  migrate: "Each keeps its results, timers and waits, and follows the new version from where it stands.",
};
const QUALIFYING: Record<Action, string> = { retry: "failed", cancel: "unfinished", migrate: "unfinished" };

/** What a dialog opens with. `runs` is how many it is about, if that is known. */
export type Proposal = Plan & { runs?: number };

export function OperationDialog({ proposal, onClose }: { proposal: Proposal; onClose: () => void }) {
  const { action, runs } = proposal;
  const filter = Object.fromEntries(Object.entries(proposal.filter).filter(([, value]) => value));
  const [, navigate] = useLocation();
  const [terms, setTerms] = useState(() => ({
    id: randomId(),
    version: proposal.version === undefined && action !== "cancel" ? "latest" : (proposal.version ?? ""),
    rate: String(proposal.rate ?? 200),
    concurrency: String(proposal.concurrency ?? 200),
  }));
  const plan: Plan = { action, filter, version: terms.version || undefined };
  const counted = useMatchCount(plan);
  const matching = counted.data;
  const rehearse = useAction({ mutationFn: () => startOperation(randomId(), { ...plan, dryRun: true }) });
  const start = useAction({
    mutationFn: () =>
      startOperation(terms.id, { ...plan, rate: Number(terms.rate), concurrency: Number(terms.concurrency) }).catch(
        (error: Error) => oneByOne(plan, error),
      ),
    onSuccess(operation) {
      onClose();
      if (operation) navigate(operationPage(operation.id));
    },
  });
  const change = (key: keyof typeof terms) => (value: string) => {
    setTerms({ ...terms, [key]: value, id: randomId() });
    if (key === "version") rehearse.reset();
  };

  const which = runs === undefined ? `all ${QUALIFYING[action]} runs that match` : plural(runs, "run");
  const label = `${sentence(action)} ${runs === undefined ? "all" : which}`;
  return (
    <Dialog
      title={`${sentence(action)} ${which}?`}
      submit={{ label, run: start.mutate, busy: start.isPending, danger: action === "cancel" }}
      error={start.error ?? rehearse.error}
      onClose={onClose}
    >
      <p className="muted">{EFFECTS[action]} The server does the work, so you may close this page.</p>
      <dl className="facts">
        <dt>Runs</dt>
        <dd>{describeChoice(filter)}</dd>
        {matching && (
          <>
            <dt>Now</dt>
            <dd>
              <strong>{`${matching.exact ? "" : "At least "}${plural(matching.runs, "run")}`}</strong>
            </dd>
          </>
        )}
      </dl>
      <LoadFailure what="The number of runs" query={counted} />
      {action === "retry" && (
        <Field label="Version">
          <Select
            label="Version"
            value={terms.version}
            options={[
              ["latest", "The latest of each workflow"],
              ["", "The one that each run is on"],
            ]}
            onChange={change("version")}
          />
        </Field>
      )}
      <div className="field-pairs">
        <Field label="Runs a second">
          <TextInput
            required
            type="number"
            min={0.001}
            max={10_000}
            step="any"
            label="Runs a second"
            value={terms.rate}
            onChange={change("rate")}
          />
        </Field>
        {action === "retry" && (
          <Field label="At a time" more="It waits while so many of the runs that it retried are queued or running.">
            <TextInput
              required
              type="number"
              min={1}
              max={1000}
              label="At a time"
              value={terms.concurrency}
              onChange={change("concurrency")}
            />
          </Field>
        )}
      </div>
      {rehearse.data ? (
        <DryRun id={rehearse.data.id} />
      ) : (
        <div className="row">
          <Button icon={FlaskConical} busy={rehearse.isPending} onClick={() => rehearse.mutate()}>
            Dry run
          </Button>
          <span className="muted small">Checks each run, and changes none.</span>
        </div>
      )}
    </Dialog>
  );
}

function DryRun({ id }: { id: string }) {
  const query = useOperation(id);
  const operation = query.data;
  // A namespace has room for only so many at a time. Stopping one that has ended changes nothing.
  const stop = useEffectEvent(() => operation?.endedAt || stopOperation(id).catch(() => undefined));
  useEffect(() => () => void stop(), []);
  if (!operation) return <LoadFailure what="The dry run" query={query} />;
  return (
    <>
      <div role="status">
        <Progress operation={operation} />
      </div>
      <Troubles operation={operation} />
    </>
  );
}

/** A cluster below format level 2 has no operations, but the ticked rows of one page need none. */
async function oneByOne({ action, filter, version }: Plan, refusal: Error): Promise<undefined> {
  const ids = filter.workflowIds as string[] | undefined;
  if (!ids || action === "migrate" || !hasStatus(refusal, 409) || !refusal.message.includes("format level"))
    throw refusal;
  const ends = await Promise.allSettled(
    ids.map((id) => (action === "cancel" ? cancelRun(id) : retryRun(id, version ? "latest" : undefined))),
  );
  await refreshRuns();
  const refused = ends.flatMap((end) => (end.status === "rejected" ? (end.reason as Error).message : []));
  if (refused.length) throw new Error(`${refused.length} of ${plural(ids.length, "run")} refused: ${refused[0]}`);
  toast(`${sentence(DONE[action])} ${plural(ids.length, "run")}`);
}

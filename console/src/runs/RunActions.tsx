import { useQuery } from "@tanstack/react-query";
import { ArrowRightLeft, Ban, Play, RotateCw } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import {
  cancelRun,
  canRetry,
  isOpen,
  migrateRun,
  refreshRuns,
  retryRun,
  type Run,
  useRetryPreview,
  useStarter,
} from "../api/runs";
import { useLock } from "../api/session";
import { workflowQuery } from "../api/workflows";
import { runPage } from "../navigation/routes";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { list } from "../ui/format";
import { Notice } from "../ui/Notice";
import { LoadFailure } from "../ui/states";
import { toastError } from "../ui/toasts";
import { useAction } from "../ui/useAction";
import { ownTrigger } from "./Trigger";

export function RunActions({ run }: { run: Run }) {
  const locked = useLock("run");
  const [cancelling, setCancelling] = useState(false);
  const live = useRetryPreview(run).data?.version ?? run.version;
  const retry = useAction({
    mutationFn: (version: number) => retryRun(run.workflowId, version).finally(refreshRuns),
    onError: toastError,
  });
  const versions = live === run.version ? [live] : [run.version, live];
  return (
    <div className="row wrap">
      {isOpen(run) && !run.draft && <Migrate run={run} />}
      {isOpen(run) && (
        <Button icon={Ban} disabled={locked} onClick={() => setCancelling(true)}>
          Cancel run
        </Button>
      )}
      {canRetry(run) &&
        versions.map((version) => (
          <Button
            key={version}
            icon={RotateCw}
            variant={version === live ? "primary" : undefined}
            disabled={locked}
            busy={retry.isPending}
            title="Go on from the node that failed"
            onClick={() => retry.mutate(version)}
          >
            {versions.length > 1 ? `Retry on version ${version}` : "Retry"}
          </Button>
        ))}
      {cancelling && (
        <Confirm
          danger
          title="Cancel this run?"
          label="Cancel run"
          action={() => cancelRun(run.workflowId).finally(refreshRuns)}
          onClose={() => setCancelling(false)}
        >
          It stops where it is, and so do its child runs. What it has done is not undone.
        </Confirm>
      )}
    </div>
  );
}

function Migrate({ run }: { run: Run }) {
  const locked = useLock("run");
  const live = useQuery(workflowQuery(run.workflow)).data?.version ?? run.version;
  const [target, setTarget] = useState<number>();
  return (
    <>
      {live > run.version && (
        <Button icon={ArrowRightLeft} disabled={locked} onClick={() => setTarget(live)}>
          Migrate to version {live}
        </Button>
      )}
      {target && (
        <Confirm
          title={`Migrate this run to version ${target}?`}
          label="Migrate"
          action={() => migrateRun(run.workflowId, target).finally(refreshRuns)}
          onClose={() => setTarget(undefined)}
        >
          It keeps its results, timers and waits, and follows that version from where it stands. No node before that
          place runs, not even a new one.
        </Confirm>
      )}
    </>
  );
}

/** Warns of a mend that lies in nodes which a retry does not run again. */
export function LateChanges({ run, titles }: { run: Run; titles: ReadonlyMap<string, string> }) {
  const locked = useLock("run");
  const [, navigate] = useLocation();
  const { startRun } = useStarter();
  const [asking, setAsking] = useState(false);
  const query = useRetryPreview(run);
  const preview = query.data;
  if (run.status !== "error") return null;
  if (!preview?.finishedChanges.length) return <LoadFailure what="The changes since this run" query={query} />;
  const again = (
    <Button icon={Play} disabled={locked} onClick={() => setAsking(true)}>
      Start a new run
    </Button>
  );
  return (
    <>
      <Notice tone="amber" actions={again}>
        <strong>
          Version {preview.version} changes {list(preview.finishedChanges.map((id) => titles.get(id) ?? id))}, which
          this run is already past.
        </strong>{" "}
        A retry goes on with the old results, so it may send the same request again.
      </Notice>
      {asking && (
        <Confirm
          title={`Start a new run of ${run.workflow}?`}
          label="Start"
          action={() => startRun(run.workflow, run.input, ownTrigger(run))}
          onDone={(id) => navigate(runPage(id))}
          onClose={() => setAsking(false)}
        >
          It takes this run's input{run.request !== null && ", without the webhook's headers and query"}. Every node
          runs again on the live version, so requests and mails that went out go out again.
        </Confirm>
      )}
    </>
  );
}

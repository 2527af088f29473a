import { useEffect, useRef, useState } from "react";
import { cancelRun, refreshRuns, retryRun, type RunSummary } from "../api/runs";
import { Dialog } from "../ui/Dialog";
import { plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { toast } from "../ui/toasts";
import { useAction } from "../ui/useAction";

const AT_A_TIME = 4;

export interface Bulk {
  verb: "Retry" | "Cancel";
  runs: RunSummary[];
}

export function BulkDialog({ bulk: { verb, runs }, onClose }: { bulk: Bulk; onClose: () => void }) {
  const [latest, setLatest] = useState(true);
  const [done, setDone] = useState(0);
  const queue = useRef<RunSummary[]>([]);
  useEffect(() => () => void (queue.current = []), []);

  const {
    mutate,
    isPending,
    data: refusals,
  } = useAction({
    async mutationFn() {
      const refused: string[] = [];
      queue.current = [...runs];
      const work = async () => {
        for (let run; (run = queue.current.pop()); setDone((count) => count + 1)) {
          const id = run.workflowId;
          await (verb === "Retry" ? retryRun(id, latest ? "latest" : undefined) : cancelRun(id)).catch((error: Error) =>
            refused.push(`${id}: ${error.message}`),
          );
        }
      };
      await Promise.all(Array.from({ length: AT_A_TIME }, work));
      await refreshRuns();
      return refused;
    },
    onSuccess(refused) {
      if (refused.length) return;
      toast(`${verb === "Retry" ? "Retried" : "Cancelled"} ${plural(runs.length, "run")}`);
      onClose();
    },
  });

  const label = `${verb} ${plural(runs.length, "run")}`;
  return (
    <Dialog
      title={`${label}?`}
      submit={refusals ? undefined : { label, run: mutate, busy: isPending, danger: verb === "Cancel" }}
      onClose={onClose}
    >
      <p className="muted">
        {verb === "Retry"
          ? "Each goes on from the node that failed. Finished nodes do not run again, so a change to one of them has no effect."
          : "Each stops where it is, and so do its child runs."}
      </p>
      {verb === "Retry" && (
        <label className="row">
          <input type="checkbox" checked={latest} disabled={isPending} onChange={() => setLatest(!latest)} />
          Use each workflow's latest version
        </label>
      )}
      {isPending && <progress max={runs.length} value={done} />}
      {refusals && refusals.length > 0 && (
        <Notice tone="red">
          <strong>
            {refusals.length} of {plural(runs.length, "run")} refused.
          </strong>
          {refusals.slice(0, 20).map((refusal) => (
            <p key={refusal} className="small">
              {refusal}
            </p>
          ))}
        </Notice>
      )}
    </Dialog>
  );
}

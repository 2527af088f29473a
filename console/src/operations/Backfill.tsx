import { History } from "lucide-react";
import { useState } from "react";
import { createPortal } from "react-dom";
import { backfill } from "../api/operations";
import { refreshRuns } from "../api/runs";
import { useLock } from "../api/session";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { count, plural, toLocalInput } from "../ui/format";
import { Field, TextInput } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { useAction } from "../ui/useAction";

const DAY_MS = 86_400_000;
const ENDS = { from: "From", to: "To" } as const;

interface Props {
  workflow: string;
  /** Without one, it is the workflow's own `schedule`. */
  trigger?: string;
}

export function BackfillButton({ workflow, trigger }: Props) {
  const locked = useLock("run");
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button
        small
        icon={History}
        aria-label={`Backfill ${trigger ?? "the schedule"} of ${workflow}`}
        disabled={locked}
        onClick={() => setOpen(true)}
      >
        Backfill
      </Button>
      {/* Or it would take on the styles of a table's cell. */}
      {open &&
        createPortal(
          <BackfillDialog workflow={workflow} trigger={trigger} onClose={() => setOpen(false)} />,
          document.body,
        )}
    </>
  );
}

/** It counts first, so that a slip in a date does not start thousands of runs. */
function BackfillDialog({ workflow, trigger, onClose }: Props & { onClose: () => void }) {
  const [terms, setTerms] = useState(() => ({
    from: toLocalInput(Date.now() - DAY_MS),
    to: toLocalInput(Date.now()),
    rerun: false,
  }));
  const ask = (dryRun: boolean) => {
    const [from, to] = [new Date(terms.from).toISOString(), new Date(terms.to).toISOString()];
    return backfill(workflow, { from, to, trigger, rerun: terms.rerun }, dryRun);
  };
  const counting = useAction({ mutationFn: () => ask(true) });
  const start = useAction({
    mutationFn: () => ask(false).finally(refreshRuns),
    report: ({ runs }) => `Started ${plural(runs, "run")} of ${workflow}`,
    onSuccess: onClose,
  });
  const change = (changes: Partial<typeof terms>) => {
    setTerms({ ...terms, ...changes });
    counting.reset();
    start.reset();
  };
  const counted = counting.data;
  return (
    <Dialog
      title={`Backfill ${workflow}`}
      submit={
        counted?.runs
          ? { label: `Start ${plural(counted.runs, "run")}`, run: start.mutate, busy: start.isPending }
          : { label: "Count runs", run: counting.mutate, busy: counting.isPending }
      }
      error={start.error ?? counting.error}
      onClose={onClose}
    >
      <p className="muted">
        Starts a run of the live version for each past instant of the schedule that has had none. Times are in your
        browser's zone, and both ends count.
      </p>
      <div className="field-pairs">
        {(Object.keys(ENDS) as (keyof typeof ENDS)[]).map((end) => (
          <Field key={end} label={ENDS[end]}>
            <TextInput
              required
              type="datetime-local"
              max="9999-12-31T23:59"
              label={ENDS[end]}
              disabled={counting.isPending || start.isPending}
              value={terms[end]}
              onChange={(value) => change({ [end]: value })}
            />
          </Field>
        ))}
      </div>
      <label className="row">
        <input
          type="checkbox"
          checked={terms.rerun}
          disabled={counting.isPending || start.isPending}
          onChange={() => change({ rerun: !terms.rerun })}
        />
        Also the instants that have had a run
      </label>
      {counted && (
        <Notice tone="blue">
          The period has {plural(counted.instants, "instant")}, and {counted.runs ? count(counted.runs) : "none"} would
          get a run.
        </Notice>
      )}
    </Dialog>
  );
}

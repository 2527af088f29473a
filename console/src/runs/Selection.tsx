import { ArrowRightLeft, Ban, RotateCw } from "lucide-react";
import { useState } from "react";
import type { Query } from "../api/http";
import type { Action } from "../api/operations";
import { canRetry, isOpen, type RunSummary } from "../api/runs";
import { useLock } from "../api/session";
import type { Proposal } from "../operations/OperationDialog";
import { Button } from "../ui/Button";
import { count, sentence } from "../ui/format";
import { FAILURE_FILTERS } from "./filters";

const canMigrate = (run: RunSummary) => isOpen(run) && !run.draft;

const ACTIONS = [
  ["retry", RotateCw, canRetry, "None of these is a failed run of a deployed version."],
  ["cancel", Ban, isOpen, "All of these have ended."],
  ["migrate", ArrowRightLeft, canMigrate, "None of these is an unfinished run of a deployed version."],
] as const;

function mayMatch(action: Action, filter: Query): boolean {
  const status = FAILURE_FILTERS.some((key) => filter[key]) ? "error" : (filter.status as string | undefined);
  return !status || (action === "retry" ? status === "error" : isOpen({ status }));
}

interface Props {
  filter: Query;
  ticked: RunSummary[];
  /** Whether the filter matches runs that are not on this page. */
  hasMore: boolean;
  onPropose: (proposal: Proposal) => void;
}

/** What can be done with the ticked rows, or with all that match the filter. */
export function Selection({ filter, ticked, hasMore, onPropose }: Props) {
  const locked = useLock("run");
  const [widenedFrom, setWidenedFrom] = useState<RunSummary[]>();
  // Any change of the ticks narrows it again.
  const all = widenedFrom === ticked;
  return (
    <>
      <strong>{all ? "All that match are selected" : `${count(ticked.length)} selected`}</strong>
      {ACTIONS.map(([action, icon, fits, reason]) => {
        const workflowIds = ticked.filter(fits).map(({ workflowId }) => workflowId);
        // The filter goes along with the ids, so that a run which no longer matches it is spared.
        const chosen = all ? { filter } : { filter: { ...filter, workflowIds }, runs: workflowIds.length };
        return (
          <Button
            key={action}
            small
            icon={icon}
            disabled={locked || (!(all ? mayMatch(action, filter) : workflowIds.length) && reason)}
            onClick={() => onPropose({ action, ...chosen })}
          >
            {sentence(action)} {all ? "all" : count(workflowIds.length)}
          </Button>
        );
      })}
      {hasMore && !all && (
        <Button small variant="ghost" onClick={() => setWidenedFrom(ticked)}>
          Select all that match
        </Button>
      )}
    </>
  );
}

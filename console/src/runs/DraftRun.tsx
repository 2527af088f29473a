import { type Run, type RunSummary, useActivity, useRunDefinition } from "../api/runs";
import { Badge } from "../ui/Badge";
import { Notice } from "../ui/Notice";

export const DraftMark = ({ of }: { of: RunSummary }) => of.draft && <Badge tone="amber">Draft run</Badge>;

/** Explains a run that was to end with one node. With `onlyIfMissed`, only if it never came there. */
export function PartialRun({ run, onlyIfMissed }: { run: Run; onlyIfMissed?: boolean }) {
  const stopAfter = useRunDefinition(run).data?.stopAfter;
  const { data: activity, isFetching } = useActivity(run);
  if (!stopAfter) return null;
  if (run.status === "success" && activity && !isFetching && !activity.has(stopAfter))
    return (
      <Notice tone="amber">
        <strong>The run never came to {stopAfter}.</strong> With this input it took another path, and ended there.
      </Notice>
    );
  if (onlyIfMissed) return null;
  return <Notice tone="neutral">Only {stopAfter} and the nodes that lead to it are part of this run.</Notice>;
}

import { ChevronLeft, ChevronRight, CircleDashed } from "lucide-react";
import { useEffect, useState } from "react";
import { type Run, type StepFilter, useActivity, useSteps, visitsOf } from "../api/runs";
import { IconButton } from "../ui/Button";
import { count } from "../ui/format";
import { Empty, Loaded } from "../ui/states";
import { Tabs } from "../ui/Tabs";
import { roundOf } from "./rounds";
import { StepDetail } from "./StepDetail";

/** A node's visits in a run, one at a time. In a failed run it opens on those that failed. */
export function NodeSteps({ run, nodeId }: { run: Run; nodeId: string }) {
  const [picked, setPicked] = useState<"all" | "failed">();
  const chosen = picked ?? (run.status === "error" ? "failed" : "all");
  return (
    <Loaded query={useActivity(run)}>
      {(activity) => {
        const steps = visitsOf(activity.get(nodeId)) + (activity.get(nodeId)?.rounds ?? 0);
        const failed = activity.get(nodeId)?.error ?? 0;
        if (steps === 0) return <Empty icon={CircleDashed} tone="neutral" title="The run did not reach this node" />;
        const mixed = failed > 0 && failed < steps;
        const onlyFailed = mixed && chosen === "failed";
        return (
          <>
            {mixed && (
              <div>
                <Tabs
                  look="segments"
                  label="Visits"
                  options={{ failed: `${count(failed)} failed`, all: `All ${count(steps)}` }}
                  value={chosen}
                  onChange={setPicked}
                />
              </div>
            )}
            <Visits
              key={String(onlyFailed)}
              run={run}
              total={onlyFailed ? failed : steps}
              filter={{ nodeId, status: onlyFailed ? "error" : undefined }}
            />
          </>
        );
      }}
    </Loaded>
  );
}

function Visits({ run, filter, total }: { run: Run; filter: StepFilter; total: number }) {
  const steps = useSteps(run, filter);
  const [picked, setPicked] = useState<number>();
  return (
    <Loaded query={steps}>
      {(loaded) => {
        // Outside a loop, the latest step is the one that counts.
        const index = Math.min(picked ?? (loaded[0]?.iteration.length ? 0 : Infinity), loaded.length - 1);
        const step = loaded[index];
        const next = async () => {
          if (index + 1 === loaded.length) await steps.fetchNextPage();
          setPicked(index + 1);
        };
        if (!step) return null;
        return (
          <>
            {total > 1 && (
              <div className="pager row">
                <IconButton
                  small
                  icon={ChevronLeft}
                  label={`Previous ${step.round ? "step" : "visit"}`}
                  disabled={index === 0 && "This is the first."}
                  onClick={() => setPicked(index - 1)}
                />
                <span className="grow">{roundOf(step) ?? `${count(index + 1)} of ${count(total)}`}</span>
                <IconButton
                  small
                  icon={ChevronRight}
                  label={`Next ${step.round ? "step" : "visit"}`}
                  disabled={index + 1 >= total && "This is the last."}
                  onClick={next}
                />
              </div>
            )}
            <StepDetail key={step.stepId} run={run} step={step} />
          </>
        );
      }}
    </Loaded>
  );
}

/** A step that was picked from the timeline, kept current while the run goes on. */
export function PickedStep({ run, stepId, ...filter }: { run: Run; stepId: string } & StepFilter) {
  const visits = useSteps(run, filter);
  const step = visits.data?.find((visit) => visit.stepId === stepId);
  const more = !step && visits.hasNextPage && !visits.isFetching && !visits.isError ? visits.fetchNextPage : undefined;
  useEffect(() => void more?.(), [more]);
  return <Loaded query={visits}>{() => step && <StepDetail run={run} step={step} />}</Loaded>;
}

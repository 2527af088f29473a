import { useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useRef } from "react";
import { elapsedMs, type Run, type Step, useSteps } from "../api/runs";
import { useAddress } from "../navigation/address";
import { plural } from "../ui/format";
import { Select, TextInput } from "../ui/inputs";
import { Loaded } from "../ui/states";
import { lookOf, StatusIcon } from "../ui/Status";
import { useNowMs } from "../ui/Time";
import { useDebounced } from "../ui/useDebounced";
import { Elapsed } from "./Elapsed";
import { roundOf } from "./rounds";
import { costText } from "./usage";

const ROW_HEIGHT = 30;
const STATUSES = [
  ["", "All steps"],
  ["error", "Failed"],
  ["running", "Running"],
  ["waiting", "Waiting"],
] as const;

interface Props {
  run: Run;
  titles: ReadonlyMap<string, string>;
  isSelected: (step: Step) => boolean;
  onSelect: (step: Step) => void;
}

export function Timeline({ hasLoops, ...props }: Props & { hasLoops: boolean }) {
  const [{ steps: status = "", within: typed = "" }, change] = useAddress();
  const iteration = useDebounced(/^\d+(\.\d+)*/.exec(typed.trim())?.[0], 250);
  const steps = useSteps(props.run, { status, iteration });
  const more = steps.hasNextPage && !steps.isFetching && !steps.isError ? steps.fetchNextPage : undefined;
  return (
    <section className="timeline" aria-label="Timeline">
      <header className="row wrap">
        <h2>Timeline</h2>
        <span className="muted small spaced">{plural(props.run.stepCount, "step")}</span>
        {hasLoops && (
          <TextInput
            label="Iteration"
            placeholder="Iteration: 0, 2.1…"
            value={typed}
            onChange={(within) => change({ within })}
          />
        )}
        <Select
          label="Step status"
          value={status}
          options={STATUSES}
          onChange={(chosen) => change({ steps: chosen })}
        />
      </header>
      <Loaded query={steps}>
        {(loaded) => <Rows key={`${status} ${iteration}`} {...props} steps={loaded} more={more} />}
      </Loaded>
    </section>
  );
}

/** Draws only the rows in view, and asks for `more` as the last of them nears. */
function Rows({ run, titles, isSelected, onSelect, steps, more }: Props & { steps: Step[]; more?: () => unknown }) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: steps.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
  });
  const rows = list.getVirtualItems();
  const nearEnd = (rows.at(-1)?.index ?? 0) >= steps.length - 40;
  useEffect(() => {
    if (nearEnd) more?.();
  }, [nearEnd, more]);

  const nowMs = useNowMs((now) => (run.endedAt ? Date.parse(run.endedAt) : now));
  const percent = (ms: number) => `${Math.min(100, (100 * ms) / Math.max(1, elapsedMs(run, nowMs)))}%`;
  return (
    <div ref={scroller} className="timeline-rows">
      {steps.length === 0 && <p className="muted padded">No steps to show.</p>}
      <div style={{ height: list.getTotalSize() }}>
        {rows.map(({ index, start }) => {
          const step = steps[index]!;
          return (
            <button
              key={step.stepId}
              type="button"
              className="timeline-row"
              style={{ top: start, height: ROW_HEIGHT }}
              aria-current={isSelected(step)}
              data-tone={lookOf(step.status).tone}
              onClick={() => onSelect(step)}
            >
              <span className="row" style={{ paddingLeft: 16 * step.iteration.length }}>
                <StatusIcon status={step.status} />
                <span className="truncate">{titles.get(step.nodeId) ?? step.nodeId}</span>
                {step.iteration.length > 0 && <code className="muted">#{step.iteration.join(".")}</code>}
                {step.round && <span className="muted small">{roundOf(step)}</span>}
                {step.usage?.costUsd != null && <span className="muted small">{costText(step.usage)}</span>}
                {step.attempts > 1 && <span className="muted small">{step.attempts} attempts</span>}
              </span>
              <span className="track">
                <span
                  style={{
                    left: percent(Date.parse(step.startedAt) - Date.parse(run.startedAt)),
                    width: percent(elapsedMs(step, nowMs)),
                  }}
                />
              </span>
              <span className="muted small">
                <Elapsed of={step} />
              </span>
            </button>
          );
        })}
      </div>
    </div>
  );
}

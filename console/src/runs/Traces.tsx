import { type Run, useTraces } from "../api/runs";
import { useSeesData } from "../api/session";
import { Badge, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/states";

const TONES: Record<string, Tone> = { INFO: "blue", WARN: "amber", ERROR: "red" };

/** The traces of one step, or of the whole run. */
export function Traces(props: { run: Run; stepId?: string }) {
  return useSeesData() && <TraceList {...props} />;
}

function TraceList({ run, stepId }: { run: Run; stepId?: string }) {
  const traces = useTraces(run, stepId);
  if (traces.data?.length === 0) return null;
  return (
    <Loaded query={traces}>
      {(all) => (
        <section className="stack tight" aria-label="Traces">
          <h3>Traces</h3>
          {all.map(({ level, message, nodeId }, index) => (
            <div key={index} className="entry">
              <Badge tone={TONES[level]}>{level}</Badge>
              <pre>
                {!stepId && <span className="muted">{nodeId} </span>}
                {message}
              </pre>
            </div>
          ))}
          {traces.hasNextPage && (
            <Button small busy={traces.isFetching} onClick={() => traces.fetchNextPage()}>
              More traces
            </Button>
          )}
        </section>
      )}
    </Loaded>
  );
}

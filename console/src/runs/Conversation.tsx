import "./conversation.css";
import { CircleDashed } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { type Run, type Step, useSteps } from "../api/runs";
import { Attached } from "../files/Attached";
import { pretty, print } from "../json/print";
import { asArray, getIn, type Json } from "../json/value";
import { useAddress } from "../navigation/address";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { plural } from "../ui/format";
import { Empty, Loaded } from "../ui/states";
import { StatusIcon } from "../ui/Status";
import type { WorkflowNode } from "../workflow/nodes";
import { inToolsOf } from "../workflow/tools";
import { Elapsed } from "./Elapsed";
import { roundOf } from "./rounds";
import { type Call, talksIn, textOf, type Turn } from "./turns";
import { usageText } from "./usage";

interface Props {
  run: Run;
  nodeId: string;
  nodes: WorkflowNode[];
}

/** What an `llm` or `agent` node and its model said, visit by visit. */
export function Conversation(props: Props) {
  const steps = useSteps(props.run, { nodeId: props.nodeId });
  const talks = useMemo(() => talksIn(steps.data ?? []).filter(({ turns }) => turns.length), [steps.data]);
  return (
    <Loaded query={steps}>
      {() => (
        <>
          {talks.length === 0 && <Empty icon={CircleDashed} tone="neutral" title="The model has not been asked" />}
          {talks.map(({ first, earlier, turns }) => (
            <section
              key={first.stepId}
              className="conversation"
              aria-label={`Conversation ${first.iteration.join(".")}`.trim()}
            >
              {first.iteration.length > 0 && (
                <div>
                  <Badge tone="accent">Iteration {first.iteration.join(".")}</Badge>
                </div>
              )}
              {earlier.length > 0 && (
                <Fold summary={`${plural(earlier.length, "earlier message")} of the session`}>
                  {earlier.map((message, index) => (
                    <Message key={index} message={message} />
                  ))}
                </Fold>
              )}
              {turns.map((turn) => (
                <TurnView key={turn.step.stepId} {...props} turn={turn} />
              ))}
            </section>
          ))}
          {steps.hasNextPage && (
            <Button busy={steps.isFetchingNextPage} onClick={() => steps.fetchNextPage()}>
              Show more
            </Button>
          )}
        </>
      )}
    </Loaded>
  );
}

/** Its content is drawn, and so loaded, only once it is opened. */
function Fold({ summary, className, children }: { summary: ReactNode; className?: string; children: ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <details className={className} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div className="stack tight">{children}</div>}
    </details>
  );
}

function Message({ message }: { message: Json }) {
  const calls = asArray(getIn(message, ["calls"])).map(
    (call) => `${textOf(call, "name")} ${print(getIn(call, ["arguments"]) ?? null)}`,
  );
  return (
    <div className="said" data-role={textOf(message, "role")}>
      {[textOf(message), ...calls].filter(Boolean).join("\n")}
      <Attached value={getIn(message, ["files"]) ?? null} />
    </div>
  );
}

function StepLink({ step, children }: { step: Step; children: ReactNode }) {
  const [, change] = useAddress();
  const place = { node: step.nodeId, step: step.stepId, iteration: step.iteration.join(".") };
  return (
    <button type="button" className="row link small" onClick={() => change(place, { step: true })}>
      <StatusIcon status={step.status} />
      <span className="truncate">{children}</span>
      <span className="muted">
        <Elapsed of={step} />
      </span>
    </button>
  );
}

function TurnView({ turn: { step, model, system, asked, text, calls }, ...props }: Props & { turn: Turn }) {
  return (
    <>
      {system && (
        <Fold summary="System prompt">
          <div className="said">{system}</div>
        </Fold>
      )}
      {asked.map((message, index) => (
        <Message key={index} message={message} />
      ))}
      <div className="row wrap">
        <StepLink step={step}>{model}</StepLink>
        {step.usage && <span className="muted small">{usageText(step.usage)}</span>}
      </div>
      {text && (
        <div className="said" data-role="assistant">
          {text}
        </div>
      )}
      {step.error && (
        <p className="small toned" data-tone="red">
          {step.error.message}
        </p>
      )}
      {calls.map((call, index) => (
        <CallView key={index} {...props} call={call} />
      ))}
    </>
  );
}

function CallView({ call: { name, arguments: given, result, branch }, ...props }: Props & { call: Call }) {
  const status = result ? (result.failed ? "error" : "success") : (branch?.status ?? "skipped");
  const summary = (
    <span className="row">
      <StatusIcon status={status} />
      <strong>{name}</strong>
      <code className="muted truncate">{print(given)}</code>
    </span>
  );
  return (
    <Fold className="tool-call" summary={summary}>
      <h3>Arguments</h3>
      <pre>{pretty(given)}</pre>
      {result && (
        <>
          <h3>Result</h3>
          <pre>{result.text}</pre>
        </>
      )}
      {branch ? <CallSteps {...props} branch={branch} /> : <p className="muted small">This call was not made.</p>}
    </Fold>
  );
}

const MOST_LINKS = 20;

/** The calls of every turn are numbered from 0, so the iteration alone does not tell whose a step is. */
function CallSteps({ run, nodeId, nodes, branch }: Props & { branch: NonNullable<Call["branch"]> }) {
  const steps = useSteps(run, { iteration: branch.iteration.join(".") });
  const inTools = useMemo(() => inToolsOf(nodeId, nodes), [nodeId, nodes]);
  const loaded = steps.data ?? [];
  const own = loaded.filter(
    (step) => inTools(step.nodeId) && Number(step.stepId) > branch.after && Number(step.stepId) < branch.before,
  );
  const wanting = own.length <= MOST_LINKS && Number(loaded.at(-1)?.stepId) < branch.before;
  const more = wanting && steps.hasNextPage && !steps.isFetching && !steps.isError ? steps.fetchNextPage : undefined;
  useEffect(() => void more?.(), [more]);
  return (
    <Loaded query={steps}>
      {() => (
        <>
          {own.length > 0 && <h3>Steps</h3>}
          {own.slice(0, MOST_LINKS).map((step) => (
            <StepLink key={step.stepId} step={step}>
              {nodes.find(({ id }) => id === step.nodeId)?.label || step.nodeId} {roundOf(step)?.toLowerCase()}
            </StepLink>
          ))}
          {own.length > MOST_LINKS && <p className="muted small">The timeline has the rest.</p>}
        </>
      )}
    </Loaded>
  );
}

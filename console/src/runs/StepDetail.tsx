import "./runs.css";
import { Link } from "wouter";
import type { Run, Step } from "../api/runs";
import { Payload } from "../code/Payload";
import { runPage } from "../navigation/routes";
import { Badge } from "../ui/Badge";
import { dateTime } from "../ui/format";
import { Status, StatusIcon } from "../ui/Status";
import { Elapsed } from "./Elapsed";
import { FailureNotice } from "./FailureNotice";
import { roundOf } from "./rounds";
import { Traces } from "./Traces";
import { usageText } from "./usage";

/** Everything about one step on one page, with the cause of a failure first. */
export function StepDetail({ run, step }: { run: Run; step: Step }) {
  const { error } = step;
  // That failure is in view already, above the page or the panel.
  const endedTheRun = run.error?.nodeId === step.nodeId && run.error.message === error?.message;
  return (
    <>
      <div className="row wrap small muted">
        <Status status={step.status} />
        {step.iteration.length > 0 && <Badge tone="accent">Iteration {step.iteration.join(".")}</Badge>}
        {step.round && <Badge tone="blue">{roundOf(step)}</Badge>}
        <span className="spaced">
          <Elapsed of={step} />
        </span>
        {dateTime(step.startedAt)}
      </div>
      {step.usage && <p className="small muted">{usageText(step.usage)}</p>}
      {error && !endedTheRun && <FailureNotice failure={error} />}
      {step.child && (
        <Link className="link" href={runPage(step.child)}>
          Open the child run
        </Link>
      )}
      {error?.details != null && <Payload label="Error details" value={error.details} />}
      {step.request !== null && <Payload label="Request" value={step.request} />}
      <Payload label="Input" value={step.input} />
      {(step.status === "success" || step.data !== null) && (
        <Payload label={step.goesOn ? "Answer" : "Output"} value={step.data} />
      )}
      {step.attemptLog.length > 1 && (
        <section className="stack tight" aria-label="Attempts">
          <h3>Attempts</h3>
          {step.attemptLog.map((attempt, index) => (
            <div key={index} className="entry">
              <StatusIcon status={attempt.status} />
              <div className="small">
                <strong>Attempt {attempt.attempt}</strong>
                <span className="muted">
                  {" "}
                  · {dateTime(attempt.startedAt)} · <Elapsed of={attempt} />
                </span>
                <p>{attempt.error?.message}</p>
              </div>
            </div>
          ))}
        </section>
      )}
      <Traces run={run} stepId={step.stepId} />
    </>
  );
}

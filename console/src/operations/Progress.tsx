import "./operations.css";
import { Link } from "wouter";
import { type Operation, settled } from "../api/operations";
import { runPage } from "../navigation/routes";
import { Badge, type Tone } from "../ui/Badge";
import { count, plural, sentence } from "../ui/format";
import { Notice } from "../ui/Notice";
import { DONE } from "./wording";

const TONES: Record<Operation["status"], Tone> = {
  selecting: "blue",
  running: "blue",
  stopping: "amber",
  done: "green",
  stopped: "neutral",
  failed: "red",
};

export function OperationStatus({ operation: { status, refused } }: { operation: Operation }) {
  if (status === "done" && refused) return <Badge tone="amber">Done, with refusals</Badge>;
  return <Badge tone={TONES[status]}>{sentence(status)}</Badge>;
}

function tally(operation: Operation): string {
  const { status, action, dryRun, matched, done, refused, skipped, endedAt } = operation;
  if (status === "selecting") return `Selecting runs: ${count(matched)} so far`;
  if (!matched) return status === "done" ? "No run matched" : "No run was changed";
  const others = { refused, skipped, "not reached": endedAt ? matched - settled(operation) : 0 };
  return [
    `${count(done)} of ${plural(matched, "run")} ${dryRun ? "would be " : ""}${DONE[action]}`,
    ...Object.entries(others).flatMap(([what, runs]) => (runs ? `${count(runs)} ${what}` : [])),
  ].join(", ");
}

export function Progress({ operation }: { operation: Operation }) {
  const { status, matched, endedAt } = operation;
  return (
    <div className="operation-progress">
      <p>{tally(operation)}</p>
      {!endedAt && (
        <progress aria-label="Progress" max={matched} value={status === "selecting" ? undefined : settled(operation)} />
      )}
    </div>
  );
}

/** Why it failed, and why it refused runs. */
export function Troubles({ operation: { error, refusals } }: { operation: Operation }) {
  return (
    <>
      {error && <Notice tone="red">It failed: {error}.</Notice>}
      {refusals.map(({ reason, count: runs, example }) => (
        <Notice key={reason} tone="amber">
          <strong>{plural(runs, "run")} refused:</strong> {reason}.{" "}
          <Link className="link" href={runPage(example)}>
            See {runs > 1 ? "one" : "it"}
          </Link>
        </Notice>
      ))}
    </>
  );
}

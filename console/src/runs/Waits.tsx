import { Clock } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Run, Wait } from "../api/runs";
import { runPage } from "../shell/routes";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";

const SHOWN = 3;

export function awaited({ kind, name, key, dueAt }: Wait): ReactNode {
  const due = dueAt && <Time at={dueAt} />;
  switch (kind) {
    case "timer":
      return <>sleeps, and wakes {due}</>;
    case "retry":
      return <>failed, and tries again {due}</>;
    case "message":
      return (
        <>
          waits for the message <code>{name}</code>
          {key && (
            <>
              {" "}
              with the key <code>{key}</code>
            </>
          )}
          {due && <>, and gives up {due}</>}
        </>
      );
    case "child":
      return (
        <>
          waits for{" "}
          <Link className="link" href={runPage(key ?? "")}>
            its run of {name}
          </Link>
        </>
      );
    case "task":
      return (
        <>
          waits for a worker to finish the task <code>{name}</code>
        </>
      );
    default:
      return "is at work";
  }
}

export function Waits({ run, titles }: { run: Run; titles: ReadonlyMap<string, string> }) {
  const { status, waitingOn } = run;
  if (status === "queued")
    return (
      <Notice tone="neutral" icon={Clock}>
        The run waits for a free slot under its workflow's concurrency limit.
      </Notice>
    );
  if (waitingOn.length === 0) return null;
  return (
    <Notice tone={status === "waiting" ? "amber" : "blue"} icon={Clock}>
      {waitingOn.slice(0, SHOWN).map((wait, index) => (
        <p key={index}>
          <strong>{titles.get(wait.nodeId) ?? wait.nodeId}</strong> {awaited(wait)}.
        </p>
      ))}
      {waitingOn.length > SHOWN && <p className="muted">More open steps are in the timeline.</p>}
    </Notice>
  );
}

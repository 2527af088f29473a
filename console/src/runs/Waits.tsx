import { Clock } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Run, Wait } from "../api/runs";
import { Question } from "../approvals/Question";
import { inboxPage, runPage } from "../navigation/routes";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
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
    case "approval":
      return (
        <>
          asks <q>{name}</q>
          {due && <>, and gives up {due}</>}
        </>
      );
    case "session":
      return (
        <>
          waits for its turn in the session <code>{key}</code>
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

interface Props {
  run: Run;
  titles: ReadonlyMap<string, string>;
}

export function Waits(props: Props) {
  // It outlasts its wait, to tell what became of it.
  const [answering, setAnswering] = useState<string>();
  return (
    <>
      <OpenWaits {...props} onAnswer={setAnswering} />
      {answering && (
        <Dialog title="Approval" onClose={() => setAnswering(undefined)}>
          <Question key={answering} id={answering} />
        </Dialog>
      )}
    </>
  );
}

function OpenWaits({ run, titles, onAnswer }: Props & { onAnswer: (approval: string) => void }) {
  const { status, waitingOn } = run;
  if (status === "queued")
    return (
      <Notice tone="neutral" icon={Clock}>
        The run has yet to begin. A pause, a limit, a batch or a debounce of its workflow holds it.
      </Notice>
    );
  if (waitingOn.length === 0) return null;
  const approvals = waitingOn.filter(({ kind }) => kind === "approval");
  const actions =
    approvals.length > 1 ? (
      <Link className="button" href={inboxPage({ run: run.workflowId, id: approvals[0]!.key! })}>
        Answer in the inbox
      </Link>
    ) : (
      approvals[0] && (
        <Button variant="primary" onClick={() => onAnswer(approvals[0]!.key!)}>
          Answer
        </Button>
      )
    );
  return (
    <Notice tone={status === "waiting" ? "amber" : "blue"} icon={Clock} actions={actions}>
      {waitingOn.slice(0, SHOWN).map((wait, index) => (
        <p key={index}>
          <strong>{titles.get(wait.nodeId) ?? wait.nodeId}</strong> {awaited(wait)}.
        </p>
      ))}
      {waitingOn.length > SHOWN && <p className="muted">More open steps are in the timeline.</p>}
    </Notice>
  );
}

import { Link } from "wouter";
import { useLock } from "../api/client";
import { useStaleSinceMs } from "../api/freshness";
import { isOut, useServices } from "../api/services";
import { type Schedule, switchSchedule } from "../api/workflows";
import { runPage } from "../shell/routes";
import { Badge } from "../ui/Badge";
import { refusing } from "../ui/Button";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";
import { toast, toastError } from "../ui/toasts";
import { useAction } from "../ui/useAction";

/** Whether a schedule that is on can be counted on to fire. */
export function useFiring(): "yes" | "no" | "unknown" {
  const out = useServices().filter(isOut);
  const stale = useStaleSinceMs() !== undefined;
  // Partition 1 keeps the schedules.
  if (out.some(({ name, unserved }) => name === "scheduler" || name === "journal" || unserved?.includes(1)))
    return "no";
  return stale || out.some(({ name }) => name === "gateway") ? "unknown" : "yes";
}

const WHILE_ON = { yes: ["green", "On"], no: ["red", "Not firing"], unknown: ["neutral", "Unknown"] } as const;

export function ScheduleSwitch({ schedule }: { schedule: Schedule }) {
  const { workflow, active } = schedule;
  const locked = useLock("admin");
  const firing = useFiring();
  const { mutate, isPending } = useAction({
    mutationFn: () => switchSchedule(schedule, !active),
    onSuccess: (version) => toast(`Deployed version ${version} of ${workflow}`),
    onError: toastError,
  });
  const [tone, state] = active ? WHILE_ON[firing] : (["neutral", "Off"] as const);
  return (
    <span className="row">
      <input
        type="checkbox"
        role="switch"
        aria-label={`Schedule of ${workflow}`}
        aria-checked={active}
        aria-busy={isPending}
        checked={active}
        onChange={() => locked || mutate()}
        {...(locked && refusing(locked))}
      />
      <Badge tone={tone}>{state}</Badge>
    </span>
  );
}

export function LastFiring({ schedule: { lastAt, lastRun, lastKnown } }: { schedule: Schedule }) {
  if (!lastAt) return <span className="muted">{lastKnown ? "None recorded" : "Unknown"}</span>;
  if (!lastRun) return <Time at={lastAt} />;
  return (
    <Link className="row link" href={runPage(lastRun.workflowId)} title={lastRun.error?.message}>
      <Status status={lastRun.status} />
      <Time at={lastAt} />
    </Link>
  );
}

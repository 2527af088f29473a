import { Link } from "wouter";
import { useStaleSinceMs } from "../api/freshness";
import { isOut, useServices } from "../api/services";
import { useLock } from "../api/session";
import { type Schedule, switchSchedule } from "../api/triggers";
import { runPage } from "../navigation/routes";
import { Badge } from "../ui/Badge";
import { refusing } from "../ui/Button";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";
import { toastError } from "../ui/toasts";
import { useAction } from "../ui/useAction";

type Firing = "yes" | "no" | "unknown";

/** Whether what is on can be counted on to fire. Only a workflow's own schedule needs the scheduler. */
export function useFiring(byScheduler = true): Firing {
  const out = useServices().filter(isOut);
  const stale = useStaleSinceMs() !== undefined;
  // Partition 1 keeps the schedules, and any may keep a trigger.
  const stops = ({ name, unserved }: (typeof out)[number]) =>
    name === "journal" || (byScheduler && (name === "scheduler" || unserved?.includes(1)));
  if (out.some(stops)) return "no";
  return stale || out.some(({ name }) => name === "gateway" || (name === "engine" && !byScheduler)) ? "unknown" : "yes";
}

const WHILE_ON = { yes: ["green", "On"], no: ["red", "Not firing"], unknown: ["neutral", "Unknown"] } as const;

export function ScheduleSwitch({ schedule }: { schedule: Schedule }) {
  const { workflow, active } = schedule;
  return (
    <DeployingSwitch
      label={`Schedule of ${workflow}`}
      workflow={workflow}
      active={active}
      firing={useFiring()}
      deploy={() => switchSchedule(schedule, !active)}
    />
  );
}

interface SwitchProps {
  label: string;
  workflow: string;
  active: boolean;
  firing: Firing;
  /** Gives the new version's number. */
  deploy: () => Promise<number>;
}

export function DeployingSwitch({ label, workflow, active, firing, deploy }: SwitchProps) {
  const locked = useLock("admin");
  const { mutate, isPending } = useAction({
    mutationFn: deploy,
    report: (version) => `Deployed version ${version} of ${workflow}`,
    onError: toastError,
  });
  const [tone, state] = active ? WHILE_ON[firing] : (["neutral", "Off"] as const);
  return (
    <span className="row">
      <input
        type="checkbox"
        role="switch"
        aria-label={label}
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

import { CircleAlert } from "lucide-react";
import { Link } from "wouter";
import { useStaleSinceMs } from "../api/freshness";
import { isAiling, isOut, type Service, useServices } from "../api/services";
import { dateTime } from "../ui/format";

const WHILE_DOWN: Record<string, string> = {
  gateway: "The gateway does not answer.",
  journal: "The journal is down: no run starts or goes on.",
  engine: "The engine is down: no run starts or goes on.",
  history: "History is down: runs go on, but cannot be looked at.",
  scheduler: "The scheduler is down: no schedule fires.",
};

function told({ name, state, detail }: Service): string {
  const subject = name === "history" ? "History" : `The ${name}`;
  return (state === "down" && WHILE_DOWN[name]) || `${subject} is ${state}: ${detail}.`;
}

/** The one place that says what is down, and how old the page is. */
export function Outage({ linked }: { linked: boolean }) {
  const ailing = useServices().filter(isAiling);
  const sinceMs = useStaleSinceMs();
  if (ailing.length === 0 && sinceMs === undefined) return null;
  return (
    <div className="banner" role="status" aria-label="Outage">
      <div className="notice" data-tone={ailing.some(isOut) ? "red" : "amber"}>
        <CircleAlert />
        <p className="grow">
          <strong>{ailing.map(told).join(" ") || "This page could not be refreshed."}</strong>{" "}
          {sinceMs !== undefined && `What you see is from ${dateTime(sinceMs)}, and will catch up by itself.`}
        </p>
        {linked && ailing.length > 0 && (
          <Link className="link" href="/cluster">
            Details
          </Link>
        )}
      </div>
    </div>
  );
}

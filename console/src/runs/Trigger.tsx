import { CalendarClock, CircleAlert, CornerDownRight, type LucideIcon, Play, Webhook, Zap } from "lucide-react";

const KINDS = new Map<string, [label: string, icon: LucideIcon]>([
  ["api", ["API or console", Play]],
  ["webhook", ["Webhook", Webhook]],
  ["schedule", ["Schedule", CalendarClock]],
  ["subworkflow", ["Parent run", CornerDownRight]],
  ["errorWorkflow", ["Failed run", CircleAlert]],
]);

/** The id, if one of its workflow's `triggers` started the run. */
export const ownTrigger = ({ trigger }: { trigger: string | null }) => (trigger && !KINDS.has(trigger) ? trigger : "");

/** What started a run. Any other text is a name that its workflow gave, and is shown as it is. */
export function Trigger({ of: { trigger } }: { of: { trigger: string | null } }) {
  if (!trigger) return null;
  const [label, Icon] = KINDS.get(trigger) ?? [trigger, Zap];
  return (
    <span className="row trigger muted">
      <Icon />
      <span className="truncate">{label}</span>
    </span>
  );
}

import { CirclePause, CirclePlay } from "lucide-react";
import { useState } from "react";
import { type Held, setPaused, useHold } from "../api/holds";
import { useLock } from "../api/session";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";

const EFFECTS = {
  workflow: "New runs queue, and the others stop before their next step. Calls under way finish, and nothing is lost.",
  credential: "Every call through it waits, and spends no attempts. Calls under way finish, and nothing is lost.",
};

export function PausedMark(held: Held) {
  return useHold(held) && <Badge tone="amber">Paused</Badge>;
}

export function PauseButton({ small, ...held }: Held & { small?: boolean }) {
  const hold = useHold(held);
  // What was asked stays as it is, even if someone else pauses or resumes meanwhile.
  const [asked, setAsked] = useState<"Pause" | "Resume">();
  const verb = hold ? "Resume" : "Pause";
  return (
    <>
      <Button
        small={small}
        variant={hold ? undefined : "ghost"}
        icon={hold ? CirclePlay : CirclePause}
        aria-label={`${verb} ${held.name}`}
        disabled={useLock("admin", "operator")}
        onClick={() => setAsked(verb)}
      >
        {verb}
      </Button>
      {asked && (
        <Confirm
          title={`${asked} ${held.name}?`}
          label={asked}
          action={() => setPaused(held, asked === "Pause")}
          onClose={() => setAsked(undefined)}
        >
          {asked === "Pause" ? EFFECTS[held.kind] : "All that has waited goes now, in order and within its limits."}
        </Confirm>
      )}
    </>
  );
}

export function PausedNotice({ workflow }: { workflow: string }) {
  const held: Held = { kind: "workflow", name: workflow };
  const hold = useHold(held);
  if (!hold) return null;
  return (
    <Notice tone="amber" icon={CirclePause} actions={<PauseButton {...held} />}>
      The workflow was paused <Time at={hold.pausedAt} />. This run takes no further step until it is resumed.
    </Notice>
  );
}

import type { LucideIcon } from "lucide-react";
import type { Tone } from "./Badge";
import { classes } from "./classes";

export function Tile({ icon: Icon, tone = "accent", large }: { icon: LucideIcon; tone?: Tone; large?: boolean }) {
  return (
    <span className={classes("tile", large && "large")} data-tone={tone}>
      <Icon />
    </span>
  );
}

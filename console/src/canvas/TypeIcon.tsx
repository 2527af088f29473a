import { Tile } from "../ui/Tile";
import { appearance } from "../workflow/appearance";

export function TypeIcon({ type }: { type: string }) {
  const { Icon, tone } = appearance(type);
  return <Tile icon={Icon} tone={tone} />;
}

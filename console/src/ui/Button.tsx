import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, MouseEvent } from "react";
import { classes } from "./classes";
import { toast } from "./toasts";

interface Props extends Omit<ComponentProps<"button">, "disabled"> {
  icon?: LucideIcon;
  variant?: "primary" | "danger" | "ghost";
  small?: boolean;
  busy?: boolean;
  /** Why it cannot be used now, as a sentence. */
  disabled?: string | false;
}

/** A disabled one stays in reach of the keyboard and of a finger, to give its reason. */
export function refusing(reason: string) {
  const onClick = (event: MouseEvent) => {
    event.preventDefault();
    toast(reason, "neutral");
  };
  return { "aria-disabled": true, title: reason, onClick };
}

export function Button({ icon: Icon, variant, small, busy, disabled, children, ...rest }: Props) {
  const className = classes("button", variant, small && "small", !children && "icon");
  return (
    <button type="button" className={className} disabled={busy} {...rest} {...(disabled && refusing(disabled))}>
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { icon: LucideIcon; label: string }) {
  return <Button variant="ghost" aria-label={label} title={label} {...rest} />;
}

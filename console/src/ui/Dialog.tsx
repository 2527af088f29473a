import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Button } from "./Button";
import { classes } from "./classes";
import { Notice } from "./Notice";

interface Props {
  title: string;
  wide?: boolean;
  submit?: { label: string; run: () => void; busy?: boolean; disabled?: string | false; danger?: boolean };
  error?: Error | null;
  onClose: () => void;
  children: ReactNode;
}

/** Modal for as long as it is mounted. */
export function Dialog({ title, wide, submit, error, onClose, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [typing, setTyping] = useState<"typed" | "warned">();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    ref.current?.showModal();
    return () => opener?.focus();
  }, []);
  return (
    <dialog
      ref={ref}
      className={classes("dialog nokey", wide && "wide")}
      aria-labelledby={titleId}
      onClose={onClose}
      onKeyDown={(event) => {
        if (event.key !== "Escape" || event.defaultPrevented || typing !== "typed") return;
        event.preventDefault();
        setTyping("warned");
      }}
    >
      <form
        onInput={() => setTyping("typed")}
        onSubmit={(event) => {
          event.preventDefault();
          submit?.run();
        }}
      >
        <header>
          <h2 id={titleId}>{title}</h2>
        </header>
        <div className="dialog-body stack">
          {children}
          {error && <Notice tone="red">{error.message}</Notice>}
        </div>
        <footer className="row">
          <span className="grow muted small" aria-live="polite">
            {typing === "warned" ? "Press Escape again to discard what you entered." : submit?.disabled}
          </span>
          <Button onClick={onClose}>Close</Button>
          {submit && (
            <Button
              type="submit"
              variant={submit.danger ? "danger" : "primary"}
              busy={submit.busy}
              disabled={submit.disabled}
            >
              {submit.label}
            </Button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

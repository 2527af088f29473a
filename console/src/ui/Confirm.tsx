import type { ReactNode } from "react";
import { Dialog } from "./Dialog";
import { useAction } from "./useAction";

interface Props<Result> {
  title: string;
  label: string;
  danger?: boolean;
  action: () => Promise<Result>;
  /** Only if the dialog is still open by then. */
  onDone?: (result: Result) => void;
  onClose: () => void;
  children: ReactNode;
}

export function Confirm<Result>({ title, label, danger, action, onDone, onClose, children }: Props<Result>) {
  const { mutate, isPending, error } = useAction({
    mutationFn: action,
    onSuccess(result) {
      onClose();
      onDone?.(result);
    },
  });
  return (
    <Dialog title={title} submit={{ label, danger, run: mutate, busy: isPending }} error={error} onClose={onClose}>
      <div className="muted">{children}</div>
    </Dialog>
  );
}

export function ConfirmDelete({
  name,
  ...rest
}: { name: string } & Pick<Props<unknown>, "action" | "onDone" | "onClose" | "children">) {
  return <Confirm danger title={`Delete ${name}?`} label="Delete" {...rest} />;
}

import type { ReactNode } from "react";
import { Dialog } from "./Dialog";
import { useAction } from "./useAction";

interface Props {
  title: string;
  label: string;
  danger?: boolean;
  action: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

export function Confirm({ title, label, danger, action, onClose, children }: Props) {
  const { mutate, isPending, error } = useAction({ mutationFn: action, onSuccess: onClose });
  return (
    <Dialog title={title} submit={{ label, danger, run: mutate, busy: isPending }} error={error} onClose={onClose}>
      <div className="muted">{children}</div>
    </Dialog>
  );
}

export function ConfirmDelete({ name, ...rest }: { name: string } & Pick<Props, "action" | "onClose" | "children">) {
  return <Confirm danger title={`Delete ${name}?`} label="Delete" {...rest} />;
}

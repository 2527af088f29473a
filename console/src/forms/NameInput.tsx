import { useEffect, useEffectEvent, useState } from "react";
import { TextInput } from "../ui/inputs";
import { toast } from "../ui/toasts";

interface Props {
  label: string;
  value: string;
  placeholder?: string;
  /** Says what is wrong with a name, if anything is. */
  check?: (name: string) => string | false;
  onCommit: (name: string) => void;
}

/** For a name that other things refer to: it changes once, on Enter or on leaving, and not with each key. */
export function NameInput({ label, value, placeholder, check, onCommit }: Props) {
  const [typed, setTyped] = useState<string>();
  const name = typed?.trim() ?? value;
  const fault = name !== value && check?.(name);
  const commit = () => {
    if (fault) toast(fault, "amber");
    else if (name !== value) onCommit(name);
    setTyped(undefined);
  };
  // A click on the canvas closes the panel without taking the focus, and so does leaving the page.
  const leave = useEffectEvent(commit);
  useEffect(() => {
    const listener = () => leave();
    addEventListener("pagehide", listener);
    return () => {
      removeEventListener("pagehide", listener);
      leave();
    };
  }, []);
  return (
    <TextInput
      label={label}
      value={typed ?? value}
      placeholder={placeholder}
      aria-invalid={Boolean(fault)}
      onChange={setTyped}
      onBlur={commit}
      onKeyDown={(event) => event.key === "Enter" && commit()}
    />
  );
}

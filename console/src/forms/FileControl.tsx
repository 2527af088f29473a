import { Upload } from "lucide-react";
import { useRef } from "react";
import { asText } from "../json/value";
import { Button } from "../ui/Button";
import { classes } from "../ui/classes";
import { toast, toastError } from "../ui/toasts";
import type { ControlProps } from "./context";

const MAX_BYTES = 500_000;

/** The text of a key or a certificate: pasted, or read from a file. */
export function FileControl({ label, schema, value, onChange }: ControlProps) {
  const picker = useRef<HTMLInputElement>(null);
  const load = async (file: File | undefined) => {
    if (!file) return;
    if (file.size > MAX_BYTES) return toast(`${file.name} is too large for a key or a certificate.`, "amber");
    onChange((await file.text()) || undefined);
  };
  return (
    <div className="file-field">
      <textarea
        className={classes("input", schema.writeOnly && "masked")}
        aria-label={label}
        rows={2}
        placeholder="Paste it here"
        spellCheck={false}
        autoComplete="off"
        value={asText(value)}
        onChange={(event) => onChange(event.target.value || undefined)}
      />
      <Button small icon={Upload} aria-label={`Read ${label} from a file`} onClick={() => picker.current!.click()}>
        File
      </Button>
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ target }) => {
          load(target.files?.[0]).catch(toastError);
          target.value = "";
        }}
      />
    </div>
  );
}

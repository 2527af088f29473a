import { Plus, X } from "lucide-react";
import { asObject, type Json, renameKey, setIn } from "../json/value";
import { Button, IconButton } from "../ui/Button";
import { CodeControl } from "./CodeControl";
import { type Codec, TEXT, TEXT_OR_LIST } from "./codecs";
import type { ControlProps } from "./context";
import { NameInput } from "./NameInput";

export const SENT_AS_TEXT = new Map<unknown, Codec>([
  ["headers", TEXT],
  ["query", TEXT_OR_LIST],
]);

/** An object whose keys the user chooses, such as headers. */
export function PairsControl({ label, schema, path, value, onChange }: ControlProps) {
  const pairs = asObject(value);
  const each = typeof schema.additionalProperties === "object" ? schema.additionalProperties : {};
  const set = (key: string, item: Json | undefined) => {
    const changed = setIn(pairs, [key], item);
    onChange(changed.size ? changed : undefined);
  };
  return (
    <div className="stack tight">
      {[...pairs].map(([key, item], index) => (
        <div key={index} className="pair">
          <NameInput
            label={`${label} name`}
            placeholder="Name"
            value={key}
            check={(name) => pairs.has(name) && `"${name}" is there already.`}
            onCommit={(name) => onChange(renameKey(pairs, key, name))}
          />
          <div className="field">
            <CodeControl
              label={`${label} value`}
              schema={{ "x-cauce": schema["x-cauce"], ...each }}
              path={[...path, index]}
              codec={SENT_AS_TEXT.get(path.at(-1))}
              value={item}
              onChange={(changed) => set(key, changed === undefined ? "" : changed)}
            />
          </div>
          <IconButton icon={X} label={`Remove ${key}`} onClick={() => set(key, undefined)} />
        </div>
      ))}
      <div>
        <Button
          small
          icon={Plus}
          aria-label={`Add to ${label}`}
          disabled={pairs.has("") && "Name the empty row first."}
          onClick={() => set("", "")}
        >
          Add
        </Button>
      </div>
    </div>
  );
}

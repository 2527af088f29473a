import { useState } from "react";
import type { Query } from "../api/http";
import { Dialog } from "../ui/Dialog";
import { toLocalInput } from "../ui/format";
import { Field, TextInput } from "../ui/inputs";
import { ANY_TIME } from "./periods";

/** By their keys in the address and the API: a label, an example, and what the browser should check. */
export const MORE_FILTERS: Record<string, [label: string, example: string, pattern?: string]> = {
  tag: ["Tag", "order:1042", ".+:.+"],
  version: ["Version", "3", "[0-9]{1,9}"],
  trigger: ["Trigger", "webhook, schedule, api or a trigger's id"],
  waitingAt: ["Waiting at node", "a node's id"],
  failedAt: ["Failed at node", "a node's id"],
  errorText: ["Error text", "any part of the message"],
  httpStatus: ["HTTP status", "503", "[1-9][0-9]{2}"],
};

const TIMES = { since: "Started from", until: "Started before" };

interface Props {
  params: Partial<Record<string, string>>;
  onChange: (changes: Query) => void;
  onClose: () => void;
}

export function MoreFilters({ params, onChange, onClose }: Props) {
  const [edits, setEdits] = useState<Record<string, string>>({});
  const apply = () => {
    const { since = toLocalInput(params.since), until = toLocalInput(params.until), ...texts } = edits;
    const instant = (local: string) => local && new Date(local).toISOString();
    const times = ("since" in edits || "until" in edits) && {
      ...ANY_TIME,
      since: instant(since),
      until: instant(until),
    };
    onChange({ ...Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, text.trim()])), ...times });
    onClose();
  };
  const edit = (key: string) => (value: string) => setEdits({ ...edits, [key]: value });
  return (
    <Dialog title="More filters" submit={{ label: "Apply", run: apply }} onClose={onClose}>
      <div className="field-pairs">
        {Object.entries(TIMES).map(([key, label]) => (
          <Field key={key} label={label}>
            <TextInput
              type="datetime-local"
              max="9999-12-31T23:59"
              label={label}
              value={edits[key] ?? toLocalInput(params[key])}
              onChange={edit(key)}
            />
          </Field>
        ))}
        {Object.entries(MORE_FILTERS).map(([key, [label, example, pattern]]) => (
          <Field key={key} label={label}>
            <TextInput
              label={label}
              placeholder={example}
              title={`Such as ${example}`}
              pattern={pattern}
              value={edits[key] ?? params[key] ?? ""}
              onChange={edit(key)}
            />
          </Field>
        ))}
      </div>
    </Dialog>
  );
}

import { useState } from "react";
import { hasStatus } from "../api/http";
import { startRun } from "../api/runs";
import { Code } from "../code/Code";
import { jsonEditing } from "../code/extensions";
import { parse } from "../json/parse";
import { pretty } from "../json/print";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { useEditor, useWorkbench } from "../editor/context";
import { Obstacles } from "./Obstacles";
import { isDirty } from "../editor/store";
import { useDeploy } from "./useDeploy";
import { useAction } from "../ui/useAction";

export function RunDialog({ onStarted, onClose }: { onStarted: (runId: string) => void; onClose: () => void }) {
  const { name, lastRun } = useWorkbench();
  const dirty = useEditor(isDirty);
  const { blocking, deployDraft } = useDeploy();
  const [text, setText] = useState(() => pretty(lastRun?.input ?? {}));
  const { mutate, isPending, error } = useAction({
    async mutationFn() {
      const input = parse(text.trim() || "{}");
      if (dirty) await deployDraft();
      return startRun(name, input);
    },
    onSuccess: onStarted,
  });
  return (
    <Dialog
      title={`Run ${name}`}
      submit={{ label: dirty ? "Deploy and run" : "Run", run: mutate, busy: isPending, disabled: dirty && blocking }}
      error={hasStatus(error, 412) ? null : error}
      onClose={onClose}
    >
      <Field label="Input" hint="JSON. This is a real run: its requests and mails go out.">
        <Code label="Input" value={text} onChange={setText} extensions={jsonEditing} className="input tall" />
      </Field>
      {dirty && <Obstacles />}
      {dirty && !blocking && (
        <Notice tone="amber">Only a deployed version can run, so the draft goes live first.</Notice>
      )}
    </Dialog>
  );
}

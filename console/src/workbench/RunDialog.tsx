import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { uploadFile } from "../api/files";
import { useStarter } from "../api/runs";
import { useLock } from "../api/session";
import { checkLive } from "../api/workflows";
import { Code } from "../code/Code";
import { jsonEditing } from "../code/extensions";
import { parse } from "../json/parse";
import { pretty } from "../json/print";
import { getIn, isObject, setIn } from "../json/value";
import { Dialog } from "../ui/Dialog";
import { Field, Select } from "../ui/inputs";
import { Notice } from "../ui/Notice";
import { titleOf } from "../workflow/appearance";
import { firstNodeOf, leadsTo, triggersOf } from "../workflow/triggers";
import { useEditor, useNodes, useWorkbench } from "../editor/context";
import { Obstacles } from "./Obstacles";
import { isDirty } from "../editor/store";
import { useUnfinished } from "./useDeploy";
import { useAction } from "../ui/useAction";

interface Props {
  /** The node to offer as the last one. */
  upTo?: string;
  /** The trigger in whose place to offer the run. */
  as?: string;
  onStarted: (runId: string) => void;
  onClose: () => void;
}

/** Runs what the editor shows: the live version if that is all of it, and else as a draft. */
export function RunDialog({ upTo = "", as, onStarted, onClose }: Props) {
  const { name, store, lastRun } = useWorkbench();
  const [stopAfter, setStopAfter] = useState(upTo);
  const asDraft = useEditor(isDirty) || stopAfter !== "";
  const version = useEditor((state) => state.deployed?.version);
  const unfinished = useUnfinished();
  const locked = useLock("admin");
  const document = useEditor((state) => state.document);
  const graph = useNodes();
  const nodes = graph.map((node) => [node.id, `Up to ${titleOf(node)} (${node.id})`] as const);
  const triggers = [...triggersOf(document).keys()];
  const [trigger, setTrigger] = useState(() => {
    const choices = [...triggers.filter((id) => id === lastRun?.trigger), "", ...triggers];
    return as ?? choices.find((id) => !upTo || leadsTo(graph, firstNodeOf(document, id), upTo)) ?? "";
  });
  const inputOf = (id: string) => pretty(getIn(document, ["triggers", id, "input"]) ?? lastRun?.input ?? {});
  const [typed, setText] = useState<string>();
  const text = typed ?? inputOf(trigger);
  const { startRun, startDraftRun } = useStarter();
  const { mutate, isPending, error } = useAction({
    async mutationFn() {
      const input = parse(text.trim() || "{}");
      if (asDraft) return startDraftRun(store.getState().document, input, stopAfter, trigger);
      await checkLive(name, version);
      return startRun(name, input, trigger);
    },
    onSuccess: onStarted,
  });
  function inputObject() {
    const input = parse(text.trim() || "{}");
    if (!isObject(input)) throw new Error("A file can only be added to an input that is an object.");
    return input;
  }
  const attach = useMutation({
    onMutate: inputObject,
    mutationFn: (file: File) => uploadFile(file),
    // Read again, since more may have been typed during the upload.
    onSuccess: (stored) => setText(pretty(setIn(inputObject(), ["file"], stored))),
  });
  return (
    <Dialog
      title={asDraft ? `Run ${name}` : `Run ${name}, version ${version}`}
      submit={{
        label: asDraft ? "Run draft" : "Run",
        run: mutate,
        busy: isPending || attach.isPending,
        disabled: asDraft && (locked || unfinished),
      }}
      error={error ?? attach.error}
      onClose={onClose}
    >
      {triggers.length > 0 && (
        <Field label="Start as" hint={trigger ? "It begins at that trigger's first node." : undefined}>
          <Select
            label="Start as"
            value={trigger}
            options={[["", "A call to the API"], ...triggers.map((id) => [id, `The trigger ${id}`] as const)]}
            onChange={setTrigger}
          />
        </Field>
      )}
      <Field label="Input" hint="JSON. Requests and mails really go out.">
        <Code label="Input" value={text} onChange={setText} extensions={jsonEditing} className="input tall" />
      </Field>
      <Field label="Add a file" hint="It is stored, and goes into the input as the field “file”, which you can rename.">
        <input
          type="file"
          aria-label="Add a file"
          disabled={attach.isPending}
          onChange={({ target }) => target.files?.[0] && attach.mutate(target.files[0])}
        />
      </Field>
      <Field label="How far" hint={stopAfter ? "Only that node and those that lead to it run." : undefined}>
        <Select
          label="How far"
          value={stopAfter}
          options={[["", "The whole workflow"], ...nodes]}
          onChange={setStopAfter}
        />
      </Field>
      {asDraft && <Obstacles />}
      {asDraft && !unfinished && (
        <Notice tone="neutral">
          {version ? `Version ${version} stays live, and its variables stay as they are.` : "Nothing is deployed."}
        </Notice>
      )}
    </Dialog>
  );
}

import { type Diagnostic, linter } from "@codemirror/lint";
import { findNodeAtLocation, parseTree } from "jsonc-parser";
import { useMemo } from "react";
import { Code } from "../code/Code";
import { gutters, jsonEditing } from "../code/extensions";
import { JsonSyntaxError, tryParse } from "../json/parse";
import { pretty } from "../json/print";
import type { Verdict } from "../workflow/problems";
import { useEditor, useWorkbench } from "./context";

function diagnose(text: string, { problems, warnings }: Pick<Verdict, "problems" | "warnings">): Diagnostic[] {
  const parsed = tryParse(text);
  if (parsed instanceof JsonSyntaxError)
    return [
      { from: parsed.offset, to: Math.min(parsed.offset + 1, text.length), message: parsed.message, severity: "error" },
    ];
  const tree = parseTree(text)!;
  return [...problems, ...warnings].map(({ path, message }, rank) => {
    // A missing key is marked on the nearest place that exists.
    const places = path.map((_, index) => findNodeAtLocation(tree, path.slice(0, index + 1)));
    const found = places.findLast(Boolean) ?? tree;
    const { offset, length } = found.children
      ? (found.parent?.children?.[0] ?? { offset: found.offset, length: 1 })
      : found;
    return { from: offset, to: offset + length, message, severity: rank < problems.length ? "error" : "warning" };
  });
}

export function JsonView() {
  const { store, verdict } = useWorkbench();
  const { problems, warnings } = verdict;
  const document = useEditor((state) => state.document);
  const typed = useEditor((state) => state.typed);
  const text = useMemo(() => typed?.text ?? pretty(document), [typed, document]);
  const extensions = useMemo(
    () => [
      jsonEditing,
      gutters,
      linter((view) => diagnose(view.state.doc.toString(), { problems, warnings }), { delay: 200 }),
    ],
    [problems, warnings],
  );
  return (
    <Code
      label="Workflow JSON"
      value={text}
      onChange={store.getState().type}
      extensions={extensions}
      className="full"
    />
  );
}

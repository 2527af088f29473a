import { Annotation, Compartment, type Extension, Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useEffectEvent, useLayoutEffect, useRef } from "react";
import { theme } from "./theme";

interface Props {
  label: string;
  value: string;
  /** Keep this stable between renders: a new one reconfigures the editor. */
  extensions: Extension;
  className: string;
  onChange?: (text: string) => void;
}

const fromProps = Annotation.define<true>();
const configured = new Compartment();

/**
 * CodeMirror in a shadow root. There it adopts a constructed style sheet, where in the page it would
 * add a `<style>` element, which the content security policy forbids.
 */
export function Code({ label, value, extensions, className, onChange }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const changed = useEffectEvent((text: string) => onChange?.(text));

  useLayoutEffect(() => {
    const root = host.current!.shadowRoot ?? host.current!.attachShadow({ mode: "open" });
    const listener = EditorView.updateListener.of((update) => {
      const typed = update.docChanged && !update.transactions.some((change) => change.annotation(fromProps));
      if (!typed) return;
      changed(update.state.doc.toString());
      // As any other field does. CodeMirror makes many edits itself, and the browser then fires none.
      host.current?.dispatchEvent(new Event("input", { bubbles: true }));
    });
    const editor = new EditorView({ root, parent: root, extensions: [theme, listener, configured.of([])] });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    const editor = view.current!;
    if (editor.state.doc.toString() === value) return;
    editor.dispatch({
      changes: { from: 0, to: editor.state.doc.length, insert: value },
      annotations: [fromProps.of(true), Transaction.addToHistory.of(false)],
    });
  }, [value]);

  useLayoutEffect(() => {
    const named = EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" });
    view.current!.dispatch({ effects: configured.reconfigure([extensions, named]) });
  }, [extensions, label]);

  return <div ref={host} className={`code ${className}`} />;
}

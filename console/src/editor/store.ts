import { createStore } from "zustand";
import { JsonSyntaxError, tryParse } from "../json/parse";
import { textOf } from "../json/print";
import { isObject, type JsonObject } from "../json/value";
import { modulesOf } from "../workflow/nodes";
import type { Draft, Rename, Typed } from "./drafts";

const UNDO_DEPTH = 200;
const BURST_MS = 1000;

export interface Deployed {
  version: number;
  definition: JsonObject;
}

/** What one step of undo brings back. */
interface Content {
  document: JsonObject;
  typed: Typed | null;
}

export interface EditorState extends Required<Draft> {
  /** What the document is compared with; null for a workflow that is not deployed. */
  deployed: Deployed | null;
  past: Content[];
  future: Content[];
  /** Only nodes that the document has. */
  selection: ReadonlySet<string>;

  /** Quick edits that name the same `burst`, such as the keys typed into one field, are undone together. */
  edit: (change: (document: JsonObject) => JsonObject, burst?: string) => void;
  type: (text: string) => void;
  dropTyped: () => void;
  rename: (rename: Rename) => void;
  /** Ends the first of `renames`, with the document that it gave or without. */
  settleRename: (renamed?: JsonObject) => void;
  undo: () => void;
  redo: () => void;
  select: (ids: Iterable<string>) => void;
  /** Takes note of the current version, and shows it unless that would drop edits. */
  follow: (deployed: Deployed | null) => void;
  /** Lets the edits replace a newer version. */
  rebase: () => void;
  discard: () => void;
  /** Shows another draft, with no way back through undo. */
  open: (draft: Draft) => void;
}

export const isDirty = ({ document, typed, renames, deployed }: Draft & Pick<EditorState, "deployed">) =>
  deployed === null || Boolean(typed?.error || renames?.length) || textOf(document) !== textOf(deployed.definition);

/** Whether someone deployed or deleted the workflow after the edits began. */
export const isBehind = ({ baseVersion, deployed }: EditorState) => baseVersion !== (deployed?.version ?? null);

const opened = ({ document, baseVersion, typed = null, renames = [] }: Draft) => ({
  document,
  baseVersion,
  typed,
  renames,
  past: [],
  future: [],
  selection: new Set<string>(),
});

const present = (ids: Iterable<string>, document: JsonObject) =>
  new Set([...ids].filter((id) => modulesOf(document).has(id)));

export function createEditorStore(draft: Draft, deployed: Deployed | null) {
  let last = { burst: "", atMs: 0 };
  return createStore<EditorState>((set, get) => {
    const content = (): Content => ({ document: get().document, typed: get().typed });

    function show(shown: Content, rest: Partial<EditorState>) {
      const selection = rest.selection ?? get().selection;
      const kept = present(selection, shown.document);
      set({ ...shown, ...rest, selection: kept.size === selection.size ? selection : kept });
    }

    function commit(changed: Content, burst = "", rest: Partial<EditorState> = {}) {
      const { past } = get();
      const continues = burst !== "" && burst === last.burst && Date.now() - last.atMs < BURST_MS;
      last = { burst, atMs: Date.now() };
      show(changed, { past: continues ? past : [...past, content()].slice(-UNDO_DEPTH), future: [], ...rest });
    }

    /** Text that does not parse exists nowhere else, so it stays. */
    function withDocument(document: JsonObject): Content {
      const { typed } = get();
      return { document, typed: typed?.error ? { ...typed, outdated: true } : null };
    }

    return {
      ...opened(draft),
      deployed,

      edit(change, burst) {
        const changed = change(get().document);
        if (changed !== get().document) commit(withDocument(changed), burst);
      },

      type(text) {
        const { document, typed } = get();
        const value = tryParse(text);
        if (!(value instanceof JsonSyntaxError) && isObject(value))
          return commit({ document: value, typed: { text } }, "json");
        const error = value instanceof JsonSyntaxError ? value.message : "A workflow is a JSON object";
        commit({ document, typed: { ...typed, text, error } }, "json");
      },

      dropTyped: () => commit({ document: get().document, typed: null }),

      rename: (rename) => set({ renames: [...get().renames, rename] }),

      settleRename(renamed) {
        const [first, ...later] = get().renames;
        if (!first || !renamed) return set({ renames: later });
        const now = (id: string) => (id === first.node ? (first.id ?? id) : id);
        commit(withDocument(renamed), "", {
          renames: later.map((rename) => ({ ...rename, node: now(rename.node) })),
          selection: new Set([...get().selection].map(now)),
        });
      },

      undo() {
        const { past, future, renames } = get();
        last.burst = "";
        if (renames.length) set({ renames: renames.slice(0, -1) });
        else if (past.length) show(past.at(-1)!, { past: past.slice(0, -1), future: [...future, content()] });
      },

      redo() {
        const { past, future } = get();
        if (future.length) show(future.at(-1)!, { past: [...past, content()], future: future.slice(0, -1) });
      },

      select: (ids) => set({ selection: present(ids, get().document) }),

      follow(current) {
        const untouched = !isDirty(get());
        set({ deployed: current });
        if (!isDirty(get())) get().rebase();
        else if (untouched) get().discard();
      },

      rebase: () => set({ baseVersion: get().deployed?.version ?? null }),

      discard() {
        commit({ document: get().deployed?.definition ?? get().document, typed: null }, "", { renames: [] });
        get().rebase();
      },

      open: (other) => set(opened(other)),
    };
  });
}

export type EditorStore = ReturnType<typeof createEditorStore>;

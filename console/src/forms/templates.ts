import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import { EditorState, type Extension, Prec } from "@codemirror/state";
import { Decoration, keymap, MatchDecorator, ViewPlugin, type EditorView, type ViewUpdate } from "@codemirror/view";
import { print } from "../json/print";
import { asObject, getIn, isArray, isObject, type Json, type JsonObject, type Path } from "../json/value";
import { plural } from "../ui/format";
import { parsePath } from "../workflow/problems";
import { labelReference } from "./sample";

const OPEN_TEMPLATE = /\{\{(?:(?!\}\}).)*$/s;
const QUOTED = String.raw`"[^"\\]*"`;
const PATH_SO_FAR = new RegExp(
  String.raw`(?:((?:@${QUOTED}|[@\p{L}\p{N}_$]+)(?:\??\.[\p{L}\p{N}_$-]+|\[(?:\d+|${QUOTED})\])*)\??\.)?([@\p{L}\p{N}_$]*)$`,
  "u",
);
const NAME = /^[\p{L}_$][\p{L}\p{N}_$]*$/u;

export interface Suggestion {
  label: string;
  detail: string;
  insert: string;
  back: number;
}

/** What may follow `before`, the text up to the cursor. `typed` characters of it are there already. */
export function suggest(before: string, roots: JsonObject, barePath: boolean) {
  const expression = OPEN_TEMPLATE.exec(before)?.[0] ?? (barePath && !before.includes("{") ? before : undefined);
  if (expression === undefined) return undefined;
  const [, parent, typed] = PATH_SO_FAR.exec(expression)!;
  const fields = [...asObject(parent ? getIn(roots, stepsOf(parent)) : roots)].slice(0, 500);
  const inTemplate = expression.startsWith("{{");
  const options = fields.map(([key, value]): Suggestion => ({
    label: key,
    detail: glimpse(value),
    ...(parent ? asKey(key) : { insert: asRoot(key, inTemplate), back: 0 }),
  }));
  return { typed: typed!.length, options };
}

function stepsOf(written: string): Path {
  const [, label, rest] = /^(?:@"([^"]*)")?(.*)$/s.exec(written)!;
  return [...(label === undefined ? [] : [labelReference(label)]), ...parsePath(rest!.replaceAll("?.", "."))];
}

const asKey = (key: string) =>
  NAME.test(key) ? { insert: key, back: 0 } : { insert: `[${JSON.stringify(key)}]`, back: 1 };

function asRoot(key: string, inTemplate: boolean): string {
  if (NAME.test(key.replace(/^@/, ""))) return key;
  if (!key.startsWith("@")) return `_input[${JSON.stringify(key)}]`;
  // A bare path has no quotes for a label, so it becomes a template.
  const label = `@${JSON.stringify(key.slice(1))}`;
  return inTemplate ? label : `{{${label}}}`;
}

function glimpse(value: Json): string {
  if (isObject(value)) return plural(value.size, "field");
  if (isArray(value)) return plural(value.length, "item");
  return value === null ? "" : print(value).slice(0, 40);
}

const marks = new MatchDecorator({ regexp: /\{\{.*?\}\}/g, decoration: Decoration.mark({ class: "cm-template" }) });

const highlighting = ViewPlugin.define(
  (view: EditorView) => ({
    marked: marks.createDeco(view),
    update(update: ViewUpdate) {
      this.marked = marks.updateDeco(update, this.marked);
    },
  }),
  { decorations: (plugin) => plugin.marked },
);

const braces = EditorState.languageData.of(() => [{ closeBrackets: { brackets: ["{"], before: `)]}"'/&?,` } }]);

/** Marks templates, closes their braces, and completes the paths in them. */
export function templating(roots: () => JsonObject, barePath: boolean): Extension {
  const complete = ({ state, pos }: CompletionContext): CompletionResult | null => {
    const found = suggest(state.sliceDoc(Math.max(0, pos - 500), pos), roots(), barePath);
    if (!found) return null;
    return {
      from: pos - found.typed,
      options: found.options.map(({ label, detail, insert, back }, index) => ({
        label,
        detail,
        sortText: String(index).padStart(3, "0"),
        apply: (view, _completion, from, to) =>
          view.dispatch({
            changes: { from: from - back, to, insert },
            selection: { anchor: from - back + insert.length },
          }),
      })),
    };
  };
  return [
    highlighting,
    Prec.high([braces, keymap.of([...closeBracketsKeymap, { key: "Tab", run: acceptCompletion }])]),
    closeBrackets(),
    autocompletion({ override: [complete], icons: false }),
  ];
}

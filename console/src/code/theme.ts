import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const tint = (color: string, percent: number) => `color-mix(in srgb, var(--${color}) ${percent}%, transparent)`;

const colors = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--text)" },
  { tag: tags.number, color: "var(--amber)" },
  { tag: [tags.keyword, tags.bool, tags.null], color: "var(--violet)" },
  { tag: [tags.comment, tags.punctuation], color: "var(--muted)" },
]);

const chrome = EditorView.theme({
  "&": { maxHeight: "var(--code-height, 280px)", minHeight: "var(--code-min-height, 0)", fontSize: "12px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": {
    flexGrow: 1,
    fontFamily: "var(--mono)",
    fontVariantLigatures: "none",
    lineHeight: "18px",
    scrollbarWidth: "thin",
  },
  ".cm-scroller:focus-visible": { outline: "2px solid var(--accent)", outlineOffset: "-2px" },
  ".cm-content": { padding: "6px 0", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 9px" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-gutters": { background: "transparent", border: "none", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { paddingLeft: "14px" },
  ".cm-foldGutter span": { display: "block", paddingLeft: "7px", opacity: 0 },
  "&:hover .cm-foldGutter span": { opacity: 1 },
  ".cm-foldPlaceholder": { background: "var(--hover)", border: "none", color: "var(--muted)", padding: "0 6px" },
  ".cm-template": { background: tint("accent", 7), borderRadius: "3px", color: "var(--accent)", padding: "1px 0" },
  ".cm-tooltip": {
    background: "var(--raised)",
    border: "1px solid var(--border)",
    borderRadius: "var(--radius)",
    boxShadow: "var(--shadow-high)",
    overflow: "hidden",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": {
    fontFamily: "var(--mono)",
    maxHeight: "240px",
    maxWidth: "380px",
    padding: "4px",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { borderRadius: "4px", padding: "4px 8px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": { background: tint("accent", 15), color: "inherit" },
  ".cm-completionMatchedText": { color: "var(--accent)", textDecoration: "none" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal", marginLeft: "14px" },
  // CodeMirror draws these with data: images, which the content security policy forbids.
  ".cm-lintRange-error.cm-lintRange": { backgroundImage: "none", textDecoration: "underline wavy var(--red)" },
  "&.cm-merge-b .cm-changedLine": { background: tint("green", 11) },
  // The colours of syntax are too pale on these tints.
  ".cm-changedLine span, .cm-deletedChunk span": { color: "var(--text)" },
  "&.cm-merge-b .cm-changedText": { background: tint("green", 26) },
  ".cm-deletedChunk": { background: tint("red", 10), paddingLeft: "9px" },
  "&.cm-merge-b .cm-deletedChunk .cm-deletedText": { background: tint("red", 26) },
  "&.cm-editor .cm-collapsedLines": { background: "var(--hover)", color: "var(--muted)", fontFamily: "var(--sans)" },
  ".cm-collapsedLines:before, .cm-collapsedLines:after": { display: "none" },
});

export const theme = [chrome, syntaxHighlighting(colors)];

/**
 * Edits that are not deployed, kept apart for each user and namespace.
 *
 * `localStorage` is a shelf that all tabs share and that outlasts them. A tab that edits also holds its own copy in
 * `sessionStorage`, and shelves that again whenever another tab takes its place, so no tab can lose another's work.
 */
import { path } from "../api/http";
import { BASE, NAMESPACE } from "../api/namespace";
import { currentUser } from "../api/session";
import { parse } from "../json/parse";
import { textOf } from "../json/print";
import { asObject, type JsonObject } from "../json/value";
import { toast } from "../ui/toasts";

/** The JSON view's text. While it has an `error`, the document is the last one that parsed. */
export interface Typed {
  text: string;
  error?: string;
  /** The document has changed since, in ways that this text lacks. */
  outdated?: boolean;
}

/** A new id or a new label, which waits for the gateway to rewrite the templates. */
export interface Rename {
  node: string;
  id?: string;
  label?: string;
}

export interface Draft {
  document: JsonObject;
  /** The deployed version that the edits began from. */
  baseVersion: number | null;
  typed?: Typed | null;
  renames?: readonly Rename[];
}

interface Copy {
  key: string;
  text: string;
}

export type Shelved = Copy & { draft: Draft; savedAt: string };

const ROOT = "cauce.drafts/";
const UNOWNED = "cauce.draft.";

function folder(): string {
  // An escaped name holds no colon.
  if (BASE) return `${ROOT}${NAMESPACE}:` + path`${currentUser()}/`;
  const mine = ROOT + path`${currentUser()}/`;
  // An earlier console kept drafts for nobody in particular.
  for (const key of keysUnder(localStorage, UNOWNED)) {
    const text = localStorage.getItem(key)!;
    localStorage.removeItem(key);
    write(localStorage, freshKey(mine + path`${key.slice(UNOWNED.length)}/`), text);
  }
  return mine;
}

const keysUnder = (storage: Storage, prefix: string) => Object.keys(storage).filter((key) => key.startsWith(prefix));
const freshKey = (place: string) => place + Math.random().toString(36).slice(2);

/** Null if this tab has finished with its draft, and undefined if it never had one. */
function ownCopy(place: string): Copy | null | undefined {
  const stored = sessionStorage.getItem(place);
  return stored === null ? undefined : JSON.parse(stored);
}

function write(storage: Storage, key: string, text: string) {
  try {
    storage.setItem(key, text);
  } catch {
    toast("This browser has no room for the draft. Deploy or download it before you leave the page.", "red");
  }
}

/** Replaces `before` on the shelf, unless another tab already has. */
function shelve(place: string, text: string, before: Copy | null | undefined) {
  const key =
    before && (localStorage.getItem(before.key) ?? before.text) === before.text ? before.key : freshKey(place);
  write(localStorage, key, text);
  sessionStorage.removeItem(place);
  write(sessionStorage, place, JSON.stringify({ key, text }));
}

function reshelve(place: string) {
  const own = ownCopy(place);
  if (own && localStorage.getItem(own.key) !== own.text) shelve(place, own.text, own);
}

addEventListener("storage", () => keysUnder(sessionStorage, ROOT).forEach(reshelve));

function read({ key, text }: Copy): Shelved {
  const { document, savedAt = "", ...rest } = JSON.parse(text);
  return { key, text, savedAt, draft: { ...rest, document: asObject(parse(document)) } };
}

/** The present user's drafts of one workflow, as this tab sees them. */
export function draftsOf(name: string) {
  const place = folder() + path`${name}/`;
  /** What this tab shows but has not edited. */
  let borrowed: Copy | undefined;
  const shown = () => borrowed ?? ownCopy(place);
  const others = () =>
    keysUnder(localStorage, place)
      .map((key) => ({ key, text: localStorage.getItem(key)! }))
      .filter(({ text }) => text !== shown()?.text)
      .map(read)
      .toSorted((a, b) => b.savedAt.localeCompare(a.savedAt));
  const remove = ({ key, text }: Copy) => localStorage.getItem(key) === text && localStorage.removeItem(key);

  return {
    /** Those that this tab does not show, newest first. */
    others,
    remove,
    /** This tab's own draft, or in a tab that never had one the newest. */
    open(): Draft | undefined {
      reshelve(place);
      borrowed = undefined;
      if (ownCopy(place) === undefined) borrowed = others()[0];
      const copy = shown();
      return copy ? read(copy).draft : undefined;
    },
    /** Leaves the present draft on the shelf. */
    switchTo({ key, text }: Copy) {
      borrowed = undefined;
      write(sessionStorage, place, JSON.stringify({ key, text }));
    },
    save({ document, baseVersion, typed, renames }: Draft) {
      const savedAt = new Date().toISOString();
      const kept = { document: textOf(document), baseVersion, typed: typed?.error ? typed : null, renames, savedAt };
      shelve(place, JSON.stringify(kept), shown());
      borrowed = undefined;
    },
    drop() {
      const copy = shown();
      if (!copy) return;
      remove(copy);
      borrowed = undefined;
      sessionStorage.setItem(place, "null");
    },
    dropAll() {
      for (const key of keysUnder(localStorage, place)) localStorage.removeItem(key);
      sessionStorage.removeItem(place);
    },
  };
}

export type Drafts = ReturnType<typeof draftsOf>;

export const saveDraft = (name: string, draft: Draft) => draftsOf(name).save(draft);
export const dropDraft = (name: string) => draftsOf(name).dropAll();

export const draftNames = () => [
  ...new Set(keysUnder(localStorage, folder()).map((key) => decodeURIComponent(key.split("/")[2]!))),
];

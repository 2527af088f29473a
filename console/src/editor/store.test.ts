import { expect, test, vi } from "vitest";
import { print } from "../json/print";
import { object, setIn } from "../json/value";
import { nodesOf } from "../workflow/nodes";
import { CATALOG, workflow } from "../workflow/testing";
import { commandsFor } from "./commands";
import { createEditorStore, isBehind, isDirty } from "./store";

const FIRST = {
  version: 1,
  definition: workflow({ a: { type: "http", config: { nextModule: "b" } }, b: { type: "end" } }),
};
const SECOND = { version: 2, definition: object({ name: "theirs" }) };

function opened() {
  const store = createEditorStore({ document: FIRST.definition, baseVersion: 1 }, FIRST);
  const name = (text: string, burst?: string) =>
    store.getState().edit((document) => setIn(document, ["name"], text), burst);
  return { store, state: store.getState, name };
}

test("keys typed into one field are undone and redone together", () => {
  const { state, name } = opened();
  name("a", "name");
  name("ab", "name");
  state().undo();
  expect(isDirty(state())).toBe(false);
  state().redo();
  expect(state().document.get("name")).toBe("ab");
});

test("text that does not parse is kept, and leaves the document alone", () => {
  const { state } = opened();
  state().type('{"name": ');
  expect(state().typed).toEqual({ text: '{"name": ', error: "Line 1: value expected" });
  expect(state().document).toBe(FIRST.definition);
});

test("a newer version replaces an untouched document", () => {
  const { state } = opened();
  state().follow(SECOND);
  expect(state().document).toBe(SECOND.definition);
  expect(isBehind(state())).toBe(false);
});

test("a newer version never replaces edits", () => {
  const { state, name } = opened();
  name("mine");
  state().follow(SECOND);
  expect(state().document.get("name")).toBe("mine");
  expect(isBehind(state())).toBe(true);
});

test("inserting a node into a connection makes room, and is one step of undo", () => {
  const { store, state } = opened();
  const after = { source: "a", port: nodesOf(state().document, CATALOG)[0]!.ports[0]! };
  commandsFor(store, CATALOG, vi.fn()).add("merge", { after, before: "b" }, { x: 0, y: 0 });
  const inOrder = nodesOf(state().document, CATALOG).toSorted((a, b) => a.position!.x - b.position!.x);
  expect(inOrder.map(({ config }) => print(config))).toEqual([
    '{"nextModule":["merge_1"]}',
    '{"nextModule":"b"}',
    "{}",
  ]);
  state().undo();
  expect(state().document).toBe(FIRST.definition);
});

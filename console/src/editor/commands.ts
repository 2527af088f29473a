import type { renameNodes } from "../api/workflows";
import { print } from "../json/print";
import { type JsonObject, object, setIn } from "../json/value";
import { toastError } from "../ui/toasts";
import { extract, freeNames, insert } from "../workflow/clipboard";
import {
  addNode,
  connect,
  disconnect,
  idMaker,
  type Link,
  moveNodes,
  type Outlet,
  removeNodes,
} from "../workflow/edits";
import {
  arrange,
  COLUMN_GAP,
  freeSpot,
  labelWidth,
  NODE_WIDTH,
  positionsOf,
  ROW_GAP,
  sidePorts,
} from "../workflow/layout";
import { modulesOf, nodesOf, type Point } from "../workflow/nodes";
import type { Catalog } from "../workflow/schema";
import type { EditorStore } from "./store";

/** Where a new node goes: at a point, after an output, and in front of the node that this output led to. */
export interface Placement {
  at?: Point;
  after?: Outlet;
  before?: string;
}

const COLUMN = NODE_WIDTH + COLUMN_GAP;

/** What can be done on the canvas. Each command is one step of undo. */
export function commandsFor(store: EditorStore, catalog: Catalog, rename: typeof renameNodes) {
  const { edit, select } = store.getState();
  const nodes = () => nodesOf(store.getState().document, catalog);

  /** Automatic positions are written down before a graph changes shape, or its nodes would jump about. */
  function reshape(change: (document: JsonObject) => JsonObject, burst?: string) {
    edit((document) => {
      const positions = positionsOf(nodes());
      const loose = nodes().filter(({ position }) => !position);
      return change(
        moveNodes(
          document,
          loose.map(({ id }) => [id, positions.get(id)!]),
        ),
      );
    }, burst);
  }

  function afterSelection(): Outlet | undefined {
    const node = nodes().find(({ id }) => store.getState().selection.has(id));
    const port = node && sidePorts(node).find(({ targets }) => targets.length === 0);
    return port && { source: node.id, port };
  }

  function add(type: string, placement: Placement, middle: Point, config = object()) {
    const after = placement.at ? placement.after : (placement.after ?? afterSelection());
    const { before } = placement;
    const id = idMaker(modulesOf(store.getState().document).keys())(type);
    reshape((document) => {
      const positions = new Map(positionsOf(nodesOf(document, catalog)));
      const from = after && positions.get(after.source);
      const pushed = [...positions]
        .filter(([, { x }]) => before && from && x > from.x)
        .map(([other, { x, y }]) => [other, { x: x + COLUMN + COLUMN_GAP, y }] as const);
      const at =
        placement.at ??
        freeSpot(
          new Map([...positions, ...pushed]),
          from ? { x: from.x + COLUMN + labelWidth(after.port), y: from.y } : middle,
        );
      let changed = moveNodes(addNode(document, id, object({ type, config })), [...pushed, [id, at]]);
      if (after) changed = connect(changed, { ...after, target: id });
      const [port] = sidePorts(nodesOf(changed, catalog).find((node) => node.id === id)!);
      if (after && before && port)
        changed = connect(disconnect(changed, { ...after, target: before }), { source: id, port, target: before });
      return changed;
    });
    select([id]);
  }

  async function paste(fragment: JsonObject, at: Point): Promise<void> {
    const whole = fragment.has("start") && nodes().length === 0;
    if (whole) return edit((document) => setIn(fragment, ["name"], document.get("name")));
    const wanted = () => freeNames(store.getState().document, catalog, fragment);
    const names = wanted();
    const copy = names.ids.size + names.labels.size > 0 ? await rename(fragment, names) : fragment;
    // Another paste may have taken those names while the gateway was asked.
    if (print(wanted()) !== print(names)) return paste(fragment, at);
    reshape((document) => insert(document, catalog, copy, freeSpot(positionsOf(nodesOf(document, catalog)), at)));
    select(modulesOf(copy).keys());
  }

  const selected = () => extract(store.getState().document, catalog, store.getState().selection);

  return {
    add,
    paste: (fragment: JsonObject, at: Point) => void paste(fragment, at).catch(toastError),
    selected,
    duplicate() {
      const [first] = store.getState().selection;
      const at = positionsOf(nodes()).get(first ?? "");
      if (at) paste(selected(), { x: at.x, y: at.y + 2 * ROW_GAP }).catch(toastError);
    },
    remove(ids: ReadonlySet<string>, links: Link[] = []) {
      reshape((document) => removeNodes(links.reduce(disconnect, document), catalog, ids));
      select([]);
    },
    connect: (link: Link) => reshape((document) => connect(document, link)),
    move: (positions: Map<string, Point>) =>
      reshape((document) => moveNodes(document, positions), `move ${[...positions.keys()]}`),
    tidy: () => edit((document) => moveNodes(document, arrange(nodes()))),
  };
}

export type Commands = ReturnType<typeof commandsFor>;

import { expect, test } from "vitest";
import { print } from "../json/print";
import { extract, freeNames, insert } from "./clipboard";
import { describeCron } from "./cron";
import { connect, disconnect, removeNodes } from "./edits";
import { NODE_WIDTH, positionsOf } from "./layout";
import { nodesOf } from "./nodes";
import { parsePath } from "./problems";
import { CATALOG, workflow } from "./testing";
import { curlLine } from "./webhook";

const http = (config: object) => ({ type: "http", config });
const END = { type: "end" };

test("ports come from the schema, in any letter case of the type", () => {
  const [node] = nodesOf(
    workflow({ a: { type: "SWITCH", config: { routes: [{ nextModule: ["b", 7] }, {}], defaultPath: "" } } }),
    CATALOG,
  );
  expect(node!.ports.map(({ label, targets }) => [label, targets])).toEqual([
    ["route 1", ["b", "7"]],
    ["route 2", []],
    ["default", []],
    ["error", []],
  ]);
});

test("connecting and disconnecting keep the author's choice of a list", () => {
  const document = workflow({ a: http({ nextModule: "b" }), b: END, c: END });
  const link = { source: "a", port: nodesOf(document, CATALOG)[0]!.ports[0]!, target: "c" };
  expect(print(connect(document, link))).toContain('"nextModule":["b","c"]');
  expect(print(disconnect(connect(document, link), link))).toContain('"nextModule":["b"]');
  expect(connect(document, { ...link, target: "b" })).toBe(document);
});

test("removing a node removes every way to it", () => {
  const document = workflow({ a: http({}), b: http({ nextModule: ["a", "c"], errorPath: "a" }), c: END });
  expect(print(removeNodes(document, CATALOG, new Set(["a"])))).toBe(
    print(workflow({ b: http({ nextModule: ["c"] }), c: END }, "")),
  );
});

test("pasted nodes are offered ids and labels of their own", () => {
  const document = workflow({ a: http({ label: "Get", nextModule: "b" }), b: http({ nextModule: "c" }), c: END });
  const names = freeNames(document, CATALOG, extract(document, CATALOG, new Set(["a", "b"])));
  expect(print(names)).toBe('{"ids":{"a":"http_1","b":"http_2"},"labels":{"a":"Get 2"}}');
});

test("pasted nodes land where they are put", () => {
  const pasted = insert(workflow({ a: END }), CATALOG, workflow({ b: END }), { x: 0, y: 500 });
  expect(nodesOf(pasted, CATALOG)[1]!.position).toEqual({ x: 0, y: 500 });
});

test("automatic layout flows to the right, with true above false", () => {
  const decision = { type: "decision", config: { truePath: "__proto__", falsePath: "no" } };
  const positions = positionsOf(nodesOf(workflow({ no: END, a: decision, ["__proto__"]: END }), CATALOG));
  expect(positions.get("no")!.x).toBeGreaterThan(positions.get("a")!.x + NODE_WIDTH);
  expect(positions.get("__proto__")!.y).toBeLessThan(positions.get("no")!.y);
});

test.each([500, 5000])(
  "a chain of %i nodes is laid out",
  (length) => {
    const chain = Object.fromEntries(Array.from({ length }, (_, n) => [`n${n}`, http({ nextModule: `n${n + 1}` })]));
    expect(
      new Set([...positionsOf(nodesOf(workflow(chain), CATALOG)).values()].map(({ x, y }) => `${x} ${y}`)).size,
    ).toBe(length);
  },
  120_000,
);

test("a problem's path may hold any key", () => {
  expect(parsePath('modules["a.b [\\"c"].config.routes[10].field')).toEqual([
    "modules",
    'a.b ["c',
    "config",
    "routes",
    10,
    "field",
  ]);
  expect(parsePath("")).toEqual([]);
});

test("a sixth cron field is the seconds", () => {
  expect(describeCron("30 9 * * * 15")).toBe("At 09:30:15");
  expect(describeCron("often")).toBe("");
});

test("the curl line quotes users' text", () => {
  const webhook = { off: false, auth: "token", methods: ["PUT"], signed: false, waits: true };
  expect(curlLine("http://h/w", webhook, true, "it's $(x)").split(" \\\n  ")).toEqual([
    "curl -X 'PUT' 'http://h/w'",
    '-H "Authorization: Bearer $CAUCE_TOKEN"',
    `-H 'Content-Type: application/json' --data-raw '"it'\\''s $(x)"'`,
  ]);
});

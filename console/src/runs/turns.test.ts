import { expect, test } from "vitest";
import type { Step } from "../api/runs";
import { parse } from "../json/parse";
import { talksIn } from "./turns";

const json = (value: unknown) => parse(JSON.stringify(value));
const step = (id: number, round: number, request: unknown, data: unknown, status = "success", iteration = [0]) =>
  ({ stepId: String(id), round, request: json(request), data: json(data), status, iteration }) as Step;

const ASK = { model: "m", messages: [{ role: "user", text: "Hi" }] };
const CALL = { calls: [{ name: "find", arguments: {} }] };
const RESULT = { model: "m", messages: [{ role: "tool", text: "A mug" }] };

test("a round that was retried counts once, and its calls keep their steps", () => {
  const [talk, ...others] = talksIn([
    step(1, 1, ASK, CALL),
    step(2, 2, null, null, "error"),
    step(3, 2, null, []),
    step(5, 3, RESULT, null, "error"),
    step(6, 3, RESULT, { text: "Done" }),
  ]);
  expect([others, talk!.turns.map(({ text }) => text)]).toEqual([[], ["", "Done"]]);
  expect(talk!.turns[0]!.calls).toMatchObject([
    { result: { text: "A mug" }, branch: { iteration: [0, 0], after: 3, before: 6 } },
  ]);
});

test("visits stay apart, side by side or one after another", () => {
  const talks = talksIn([
    step(1, 1, ASK, CALL),
    step(2, 1, ASK, { text: "Other" }, "success", [1]),
    step(3, 2, null, []),
    step(4, 3, RESULT, { text: "Done" }),
    step(5, 1, ASK, { text: "Again" }),
  ]);
  expect(talks.map(({ turns }) => turns.at(-1)!.text)).toEqual(["Done", "Other", "Again"]);
});

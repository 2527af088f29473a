import { JsonSyntaxError, tryParse } from "../json/parse";
import { display, pretty, print } from "../json/print";
import { type Json, JsonNumber } from "../json/value";

/** How a value is shown in a text box, and what typed text means. */
export interface Codec {
  show: (value: Json) => string;
  read: (text: string) => Json;
}

export const TEXT: Codec = { show: display, read: (text) => text };

/** JSON where the text is JSON, else text. Text that would read as something else is shown in quotes. */
export const ANY_VALUE: Codec = {
  show(value) {
    if (typeof value === "string")
      return value !== "" && tryParse(value) instanceof JsonSyntaxError ? value : print(value);
    const line = print(value);
    return line.length > 40 ? pretty(value) : line;
  },
  read(text) {
    const value = tryParse(text);
    return value instanceof JsonSyntaxError ? text : value;
  },
};

/** For what is sent as text, where `1.10` or `"tag"` must arrive as typed. Only a list is JSON. */
export const TEXT_OR_LIST: Codec = {
  show: (value) => (typeof value === "string" ? value : ANY_VALUE.show(value)),
  read: (text) => (/^\s*\[/.test(text) ? ANY_VALUE.read(text) : text),
};

/** How a number loses the digits that it was typed with. */
export function respelled(text: string): string | undefined {
  const value = tryParse(text);
  if (!(value instanceof JsonNumber) || /^-?\d+$/.test(value.digits)) return undefined;
  const read = String(Number(value.digits));
  return read === value.digits ? undefined : `This is the number ${read}. Write "${value.digits}" for that text.`;
}

/** Why text that looks meant as JSON is not. */
export function nearMiss(text: string): string | undefined {
  const value = /^\s*(\[|\{(?!\{))/.test(text) ? tryParse(text) : null;
  return value instanceof JsonSyntaxError ? `This is not JSON, so it counts as text. ${value.message}.` : undefined;
}

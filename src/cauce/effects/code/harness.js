// Evaluates to a function that starts a script. That in turn gives a function which tells the outcome as JSON,
// once the worker has run the pending jobs.
(function start(script, requestText) {
  const { parse, stringify, rawJSON } = JSON;
  const ignore = () => {};
  globalThis.console = new Proxy({}, { get: () => ignore });

  const readExactly = (key, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  const writeExactly = (key, value) => {
    if (typeof value === "bigint") return rawJSON(String(value));
    const isPlain = typeof value !== "object" || !value || value.constructor === Object || Array.isArray(value);
    return isPlain ? value : withItsContents(value);
  };

  // JSON.stringify would write each of these as {}.
  const written = new Map();
  const withItsContents = (value) => {
    if (value instanceof Map || value instanceof Set) {
      // The same copy each time, so that a cycle is still seen as one.
      if (!written.has(value)) written.set(value, value instanceof Map ? objectFrom(value) : [...value]);
      return written.get(value);
    }
    if (value instanceof Error) return { name: value.name, message: value.message, ...value };
    if (value instanceof RegExp) return String(value);
    if (value instanceof Promise) throw new TypeError("it holds a Promise; await it");
    if (value instanceof Iterator) throw new TypeError("it holds an iterator; write [...it]");
    const opaque = [WeakMap, WeakSet, WeakRef, ArrayBuffer, DataView].find((type) => value instanceof type);
    if (opaque) throw new TypeError(`it holds a ${opaque.name}`);
    return value;
  };
  const objectFrom = (map) => {
    const object = Object.create(null);
    for (const [key, value] of map) {
      if (Object(key) === key || key in object) throw new TypeError("a Map's keys must be distinct texts or numbers");
      object[key] = value;
    }
    return object;
  };

  // A reviver is slow, and only an integer of 16 digits or more needs one.
  const { data, context } = parse(requestText, /\d{16}/.test(requestText) ? readExactly : undefined);

  let outcome = stringify({ error: "the code waits for a promise that never settles" });
  const fail = (thrown) => {
    const isError = thrown instanceof Error;
    const error = isError || typeof thrown !== "object" ? String(thrown) : stringify(thrown, writeExactly);
    outcome = stringify({ error, stack: isError ? String(thrown.stack) : "" });
  };
  const succeed = (value) => {
    try {
      outcome = stringify({ value }, writeExactly);
    } catch (thrown) {
      outcome = stringify({ error: `the result cannot be written as JSON: ${thrown}` });
    }
  };
  script(data, context).then(succeed, fail);
  return () => outcome;
});

// Evaluates to a function that starts a script. That in turn gives a function which tells the outcome as JSON,
// once the worker has run the pending jobs.
(function start(script, requestText) {
  const { parse, stringify, rawJSON } = JSON;
  const ignore = () => {};
  globalThis.console = new Proxy({}, { get: () => ignore });

  const readExactly = (key, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  const writeExactly = (key, value) => (typeof value === "bigint" ? rawJSON(String(value)) : value);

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

// URL and URLSearchParams, as in https://url.spec.whatwg.org.
(function install(call) {
  const text = (value) => `${value}`.toWellFormed();
  const optional = (value) => (value === undefined ? null : text(value));
  const encode = (value) =>
    encodeURIComponent(value).replace(/%20|[!'()~]/g, (found) =>
      found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  const ESCAPED_CHARACTER = /%[CD].%[89AB].|%E.(?:%[89AB].){1,2}|%F[0-4](?:%[89AB].){1,3}|%../gi;
  const decodeCharacter = (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return "\ufffd";
    }
  };
  const decode = (value) =>
    value.replaceAll("+", " ").replace(/(?:%[0-9A-F]{2})+/gi, (run) => run.replace(ESCAPED_CHARACTER, decodeCharacter));
  const pairsIn = (query) =>
    query
      .replace(/^\?/, "")
      .split("&")
      .filter(Boolean)
      .map((pair) => /^([^=]*)=?(.*)$/s.exec(pair).slice(1).map(decode));
  const pairOf = (given) => {
    const pair = typeof given === "string" ? [] : [...given];
    if (pair.length !== 2) throw new TypeError("each item of URLSearchParams must be a [name, value] pair");
    return pair.map(text);
  };
  const matching = (name, value) => (pair) => pair[0] === text(name) && (value === undefined || pair[1] === text(value));

  let link, reload;

  class URLSearchParams {
    #pairs;
    #changed = () => {};

    static {
      link = (params, changed) => (params.#changed = changed);
      reload = (params, query) => (params.#pairs = pairsIn(query));
    }

    constructor(given = "") {
      if (typeof given !== "object") this.#pairs = pairsIn(text(given));
      else this.#pairs = [...(given?.[Symbol.iterator] ? given : Object.entries(given ?? {}))].map(pairOf);
    }
    get size() {
      return this.#pairs.length;
    }
    get(name) {
      return this.#pairs.find(matching(name))?.[1] ?? null;
    }
    getAll(name) {
      return this.#pairs.filter(matching(name)).map((pair) => pair[1]);
    }
    has(name, value) {
      return this.#pairs.some(matching(name, value));
    }
    append(name, value) {
      this.#pairs.push([text(name), text(value)]);
      this.#changed();
    }
    set(name, value) {
      const first = this.#pairs.find(matching(name));
      if (!first) return this.append(name, value);
      first[1] = text(value);
      this.#pairs = this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]);
      this.#changed();
    }
    delete(name, value) {
      const goes = matching(name, value);
      this.#pairs = this.#pairs.filter((pair) => !goes(pair));
      this.#changed();
    }
    sort() {
      this.#pairs.sort(([one], [other]) => (one > other) - (one < other));
      this.#changed();
    }
    *entries() {
      for (let at = 0; at < this.#pairs.length; at++) yield [...this.#pairs[at]];
    }
    keys() {
      return this.entries().map((pair) => pair[0]);
    }
    values() {
      return this.entries().map((pair) => pair[1]);
    }
    forEach(visit, self) {
      for (const [name, value] of this) visit.call(self, value, name, this);
    }
    toString() {
      return this.#pairs.map((pair) => pair.map(encode).join("=")).join("&");
    }
    toJSON() {
      return this.toString();
    }
    [Symbol.iterator]() {
      return this.entries();
    }
  }

  class URL {
    #parts;
    #params;
    #paramsChanged = false;

    static {
      for (const name of "protocol username password host hostname port pathname search hash href".split(" ")) {
        Object.defineProperty(this.prototype, name, {
          get() {
            return this.#current()[name];
          },
          set(value) {
            this.#parts = name === "href" ? new URL(value).#parts : call("url", this.href, null, name, text(value));
            this.#paramsChanged = false;
            if (this.#params) reload(this.#params, this.#parts.search);
          },
        });
      }
    }

    constructor(given, base) {
      this.#parts = call("url", text(given), optional(base));
      if (!this.#parts) throw new TypeError(`Invalid URL: ${text(given).slice(0, 200)}`);
    }
    static canParse(given, base) {
      return call("url", text(given), optional(base)) !== null;
    }
    static parse(given, base) {
      return URL.canParse(given, base) ? new URL(given, base) : null;
    }
    get origin() {
      return this.#parts.origin;
    }
    get searchParams() {
      if (!this.#params) {
        this.#params = new URLSearchParams(this.#parts.search);
        link(this.#params, () => (this.#paramsChanged = true));
      }
      return this.#params;
    }
    toString() {
      return this.href;
    }
    toJSON() {
      return this.href;
    }
    // The query is written when it is next read, so that a loop of appends is not quadratic.
    #current() {
      if (this.#paramsChanged) this.#parts = call("url", this.#parts.href, null, "search", this.#params.toString());
      this.#paramsChanged = false;
      return this.#parts;
    }
  }

  Object.assign(globalThis, { URL, URLSearchParams });
});

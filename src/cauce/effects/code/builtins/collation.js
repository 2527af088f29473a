// localeCompare in the order that most languages of the Latin script share. QuickJS's own compares code points.
(function install() {
  const SHARED_ORDER = /^(ca|de|en|es|fr|ga|id|it|ms|nl|pt|sw)(-[a-z]{2}|-\d{3})?$/i;
  const SIGNS = "\t\n\r _-,;:!¡?¿.'\u2019\"()[]{}@*/\\&#%`^+<=>|~$£€";
  const ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304";
  const SPELLED_OUT = { ß: "s\u0335s", æ: "a\u0335e", œ: "o\u0335e", ø: "o\u0338", ł: "l\u0335", đ: "d\u0335" };
  const LEVELS = { base: [0], accent: [0, 1], case: [0, 2], variant: [0, 1, 2] };
  const unit = String.fromCharCode;

  // Three texts, which are compared in turn: the letters, their accents and their cases.
  const keyOf = (text, numeric, isSpanish) => {
    const key = ["", "", ""];
    for (const [piece] of text.normalize("NFD").matchAll(numeric ? /\d+|\P{M}\p{M}*/gu : /\P{M}\p{M}*/gu)) {
      const lower = piece.toLowerCase();
      const [first, ...marks] = lower;
      const spelled = isSpanish && lower === "n\u0303" ? "n\uffff" : (SPELLED_OUT[first] ?? first) + marks.join("");
      const digits = numeric && /^\d/.test(piece) ? piece.replace(/^0+/, "") : null;
      if (digits !== null) key[0] += `0${unit(digits.length)}${digits}`;
      else if (SIGNS.includes(first)) key[0] += `\0${unit(SIGNS.indexOf(first))}`;
      else key[0] += spelled.replace(/[\u0300-\u036f]/g, "");
      const accents = spelled.match(/[\u0300-\u036f]/g) ?? [];
      key[1] += accents.map((mark) => (ACCENTS.includes(mark) ? unit(1 + ACCENTS.indexOf(mark)) : mark)).join("") + "\0";
      key[2] += lower === piece ? "0" : "1";
    }
    return key;
  };

  // A sort asks about each text many times.
  const keys = new Map();
  const cachedKeyOf = (text, numeric, isSpanish) => {
    const name = `${+numeric}${+isSpanish}${text}`;
    if (keys.size > 100_000) keys.clear();
    if (!keys.has(name)) keys.set(name, keyOf(text, numeric, isSpanish));
    return keys.get(name);
  };

  const levelsFor = (tag, { numeric, sensitivity = "variant", usage, ...others }) => {
    if (!SHARED_ORDER.test(tag)) throw new RangeError(`localeCompare does not know the order of the locale ${tag}`);
    const unknown = Object.hasOwn(LEVELS, sensitivity) ? Object.keys(others)[0] : "sensitivity";
    if (unknown) throw new RangeError(`localeCompare does not support the locale option ${unknown}`);
    return LEVELS[sensitivity];
  };

  String.prototype.localeCompare = function (other, locales, options) {
    const tag = locales === undefined ? "en" : `${[locales].flat()[0] ?? "en"}`;
    const levels = locales === undefined && !options ? LEVELS.variant : levelsFor(tag, options ?? {});
    const numeric = Boolean(options?.numeric);
    const isSpanish = tag.toLowerCase().startsWith("es");
    const one = cachedKeyOf(`${this}`, numeric, isSpanish);
    const two = cachedKeyOf(`${other}`, numeric, isSpanish);
    for (const level of levels) if (one[level] !== two[level]) return one[level] < two[level] ? -1 : 1;
    return 0;
  };
});

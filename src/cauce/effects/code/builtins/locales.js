// Dates and numbers for a locale. QuickJS's own methods ignore their arguments.
(function install(call) {
  const tagOf = (locales) => `${[locales].flat()[0] ?? "en-US"}`;
  const formatDate = (date, locales, options, defaults) =>
    call("format_date", +date, tagOf(locales), options ?? {}, defaults);
  const formatNumber = (number, locales, options) =>
    call("format_number", Object.is(number, -0) ? "-0" : `${number}`, tagOf(locales), options ?? {});
  const replace = (prototype, name, method) => {
    const own = prototype[name];
    const value = function (locales, options) {
      return locales === undefined && options === undefined ? own.call(this) : method(this, locales, options);
    };
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  };

  for (const [name, defaults] of [["String", "both"], ["DateString", "date"], ["TimeString", "time"]]) {
    replace(Date.prototype, `toLocale${name}`, (date, locales, options) =>
      Number.isNaN(+date) ? "Invalid Date" : formatDate(date, locales, options, defaults),
    );
  }
  for (const { prototype } of [Number, BigInt]) {
    replace(prototype, "toLocaleString", (number, locales, options) => formatNumber(number.valueOf(), locales, options));
  }
  replace(Array.prototype, "toLocaleString", (items, locales, options) =>
    items.map((item) => item?.toLocaleString(locales, options) ?? "").join(),
  );
  for (const name of ["UpperCase", "LowerCase"]) {
    replace(String.prototype, `toLocale${name}`, (text, locales) => {
      if (/^(az|el|lt|tr)\b/i.test(tagOf(locales))) throw new RangeError(`no letter cases for the locale ${locales}`);
      return text[`to${name}`]();
    });
  }

  // Either may be called without `new`, and its `format` passed on alone.
  function DateTimeFormat(locales, options) {
    return { format: (date = Date.now()) => formatDate(date, locales, options, "any") };
  }
  function NumberFormat(locales, options) {
    return { format: (number) => formatNumber(typeof number === "bigint" ? number : +number, locales, options) };
  }
  globalThis.Intl = { DateTimeFormat, NumberFormat };
});

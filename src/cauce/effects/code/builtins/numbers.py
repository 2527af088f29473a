"""A number's `toLocaleString`."""

import re
from collections.abc import Container
from decimal import Decimal

from cauce.effects.code.builtins.locales import Options, check_options, icu_format

_WIDTHS = {"symbol": "short", "narrowSymbol": "narrow", "code": "iso-code", "name": "full-name"}
_OPTIONS: dict[str, Container[object] | None] = {
    "style": ("decimal", "percent", "currency"),
    "currency": None,
    "currencyDisplay": _WIDTHS,
    "minimumFractionDigits": range(21),
    "maximumFractionDigits": range(21),
    "minimumIntegerDigits": range(1, 22),
    "useGrouping": (True, False),
}
_MAX_DIGITS = 400


def format_number(text: str, tag: str, options: Options) -> str:
    check_options(options, _OPTIONS)
    number, style = Decimal(text), options.get("style", "decimal")
    if not number.is_finite():
        return "NaN" if number.is_nan() else "-∞" if number < 0 else "∞"
    if number.adjusted() > _MAX_DIGITS:
        raise ValueError(f"a number for a locale can have at most {_MAX_DIGITS} digits")
    skeleton, usual = ["rounding-mode-half-up", "integer-width/*" + "0" * options.get("minimumIntegerDigits", 1)], 0
    if style == "percent":
        skeleton.append("percent scale/100")
    elif style == "currency":
        if not re.fullmatch("[A-Z]{3}", currency := options.get("currency", "").upper()):
            raise ValueError("the locale option currency needs a code such as EUR")
        skeleton.append(f"currency/{currency} unit-width-{_WIDTHS[options.get('currencyDisplay', 'symbol')]}")
        usual = len(icu_format(f"number, ::currency/{currency} unit-width-hidden", "en", Decimal(0)).partition(".")[2])
    if "useGrouping" in options:
        skeleton.append("group-on-aligned" if options["useGrouping"] else "group-off")
    least, most = _fraction_digits(options, usual, 3 if style == "decimal" else usual)
    skeleton.append(f".{'0' * least}{'#' * (most - least)}" if most else "precision-integer")
    return icu_format(f"number, ::{' '.join(skeleton)}", tag, number)


def _fraction_digits(options: Options, usual_least: int, usual_most: int) -> tuple[int, int]:
    most = options.get("maximumFractionDigits")
    least = options.get("minimumFractionDigits", usual_least if most is None else min(usual_least, most))
    if most is not None and least > most:
        raise ValueError("the locale option maximumFractionDigits is less than minimumFractionDigits")
    return least, max(least, usual_most) if most is None else most

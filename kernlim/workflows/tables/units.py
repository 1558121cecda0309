"""Tell a row of units from a row of names, and a unit from the name that it follows."""

import re

_PREFIXED = r"[fpnuµμmcdhkMGT]?(?:m|g|s|A|K|mol|cd|Hz|N|Pa|J|Wh?|V|eV|[lL]|bar|rad|Ω|[oO]hm|T|F|B)"
_PLAIN = (
    r"ft|in|yd|mi|lbs?|oz|t|ha|h|hrs?|min|sec|d|yr|deg ?[CF]?|°[CFNE]?|C|pp[mbt]|psi|atm|dB|rpm|mph"
    r"|px|pixels?|au|Å|masl|counts|cps|[nuµμm]M|k?Da"
    r"|[%‰$€£1]|USD|EUR|a\.u\.|(?i:(?:kilo|centi|milli)?(?:met(?:er|re)|gram|second|volt)s?"
    r"|feet|inches|miles|degrees|radians|minutes|hours|days|years|percent|kelvin|celsius)"
)
# Not (0.3), which is how accountants write −0.3.
_BRACKETED = r"[(\[](?:1|(?![0-9.,]+[)\]]).*)[)\]]"
_FACTOR = rf"(?:{_PREFIXED}|{_PLAIN})(?:\^?-?[1-4]|⁻?[¹²³])?"
_UNIT = re.compile(rf"{_BRACKETED}|[-–=:+ ]*|{_FACTOR}(?:[/*·. ]{_FACTOR}){{0,4}}")
_NAME_WITH_UNIT = re.compile(r"(.*?\S) ?[(\[]([^()\[\]]*)[)\]]")


def is_unit(cell: str) -> bool:
    """Anything in brackets, a common unit, or the dash or blank that stands for none.

    >>> [is_unit(cell) for cell in ("[dry]", "kg/m^3", "-", "height")]
    [True, True, True, False]
    """
    return _UNIT.fullmatch(cell) is not None


def bare_unit(cell: str) -> str:
    return cell.strip("()[]-–=:+ ")


def split_unit(name: str) -> tuple[str, str]:
    """
    >>> split_unit("east (m)"), split_unit("f(x)")
    (('east', 'm'), ('f(x)', ''))
    """
    match = _NAME_WITH_UNIT.fullmatch(name)
    return (match[1], match[2]) if match and is_unit(match[2]) else (name, "")

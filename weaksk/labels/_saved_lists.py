"""Read back a list that was saved as text, without evaluating it."""

import re

_BRACKETS = re.compile(
    r"\[(?P<list>.*)\]|\{(?P<set>.*)\}|\((?P<tuple>\s*(?:['\"]|np\.|[-\d.]+\s*,).*|)\)"
    r"|frozenset\(\{(?P<frozen>.*)\}\)|(?:frozen)?set\((?P<empty>)\)",
    re.DOTALL,
)
_ITEM = re.compile(
    r"""\s*(?P<numpy>np\.\w+\()?
    (?: '(?P<single>(?:[^'\\]|\\.)*)'
      | "(?P<double>(?:[^"\\]|\\.)*)"
      | (?P<bare>[^\s,'"()\[\]{}][^,()\[\]{}]*+)(?=[,)]|$)
    )(?(numpy)\))\s*,?\s*""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(r"-?[0-9]+\.?[0-9]*|nan")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_NULLS = frozenset({"None", "null", "NULL", "nan", "NaN", "<NA>"})


def read_saved_list(text: str) -> list[str] | None:
    """Return the items of a list as Python, NumPy, JSON or PostgreSQL print it.

    Text that is not a list gives None.

    >>> read_saved_list("['ash', 'elm']"), read_saved_list("[1 2]")
    (['ash', 'elm'], ['1', '2'])
    """
    brackets = _BRACKETS.fullmatch(text)
    if brackets is None:
        if re.match(r"[\[{]['\"]", text):
            raise _unreadable(text)
        return None
    body = brackets[brackets.lastindex or 0].strip()
    items: list[str] = []
    position = 0
    while position < len(body):
        item = _ITEM.match(body, position)
        if item is None or (item["bare"] and "..." in item["bare"].split()):
            if re.search(r"['\",]|\.\.\.", body):
                raise _unreadable(text)
            return None
        if item["bare"]:
            items += _bare_items(item["bare"].strip())
        else:
            items.append(_unescape(item["single"] or item["double"] or ""))
        position = item.end()
    return items


def _unreadable(text: str) -> ValueError:
    return ValueError(
        f"{text!r} looks like a saved list, but is cut short or holds more than "
        "plain names. Correct it, or list it in classes= if it is one name."
    )


def _bare_items(text: str) -> list[str]:
    """NumPy puts only spaces between numbers; other unquoted text is one name."""
    words = text.split()
    if all(_NUMBER.fullmatch(word) for word in words):
        return [word.rstrip(".") for word in words if word not in _NULLS]
    return [] if text in _NULLS else [text]


def _unescape(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)

    # The round trip joins the surrogate pairs in which JSON writes rare characters.
    return (
        _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16")
    )

"""Read back a list or a record that was saved as text, without evaluating it."""

import ast
import json
import re
from typing import Any

_BRACKETS = re.compile(
    r"\[(?P<list>.*)\]|\{(?P<set>.*)\}|\((?P<tuple>\s*(?:['\"]|np\.|[-\d.]+\s*,).*|)\)"
    r"|frozenset\(\{(?P<frozen>.*)\}\)|(?:frozen)?set\((?P<empty>)\)",
    re.DOTALL,
)
_ITEM = re.compile(
    r"""\s*(?P<numpy>np\.\w+\()?
    (?: (?P<quoted>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
      | (?P<bare>[^\s,'"()\[\]{}][^,()\[\]{}]*+)(?=[,)]|$)
    )(?(numpy)\))\s*,?\s*""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(r"-?[0-9]+\.?[0-9]*|nan")
# JSON, but not a list without commas, which is NumPy's.
_JSON = re.compile(r'\[?\s*\{\s*"[^"]*"\s*:|\[\s*"(?!.*" ").*"\s*\]$')
_PRINTED_RECORD = re.compile(r"\[?\s*\{\s*'[^']*'\s*:")
_NULLS = frozenset({"None", "null", "NULL", "nan", "NaN", "<NA>"})


def read_saved_list(text: str) -> Any:
    """Return the items of a list as Python, NumPy, JSON or PostgreSQL print it.

    A record comes back as a dict, and text that is neither gives None.

    >>> read_saved_list("['ash', 'elm']"), read_saved_list("[1 2]")
    (['ash', 'elm'], ['1', '2'])
    """
    if _JSON.match(text):
        return _parsed(text, json.loads)
    if _PRINTED_RECORD.match(text):
        return _parsed(text, ast.literal_eval)
    brackets = _BRACKETS.fullmatch(text)
    body = brackets[brackets.lastindex or 0].strip() if brackets else ""
    found = list(_ITEM.finditer(body))
    is_cut = any("..." in (item["bare"] or "").split() for item in found)
    if brackets and "".join(item[0] for item in found) == body and not is_cut:
        return [name for item in found for name in _names_in(item)]
    if re.match(r"[\[{]['\"]", text) or re.search(r"['\",]|\.\.\.", body):
        raise _unreadable(text)
    return None


def _parsed(text: str, parse: Any) -> Any:
    try:
        return parse(text)
    except (SyntaxError, ValueError, TypeError, RecursionError):
        raise _unreadable(text) from None


def _unreadable(text: str) -> ValueError:
    return ValueError(
        f"{text!r} looks like a saved list, but is cut short or holds more than "
        "plain names. Correct it, or list it in classes= if it is one name."
    )


def _names_in(item: re.Match[str]) -> list[str]:
    """NumPy puts only spaces between numbers; other unquoted text is one name."""
    if item["quoted"]:
        return [_parsed(item["quoted"], ast.literal_eval)]
    words = item["bare"].split()
    if all(map(_NUMBER.fullmatch, words)):
        return [word.rstrip(".") for word in words if word not in _NULLS]
    return list({item["bare"].strip()} - _NULLS)

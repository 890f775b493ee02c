"""A labelling tool's record of an answer, which is read whole or not at all."""

from collections.abc import Mapping
from typing import Any

from pandas.api.types import is_list_like

_NAME_KEYS = {"choices", "labels", "label", "accept", "value", "result"}
_WORD_KEYS = {"answer", "status", "verdict", "decision"}
_VERDICTS = {
    **dict.fromkeys(["accept", "accepted"], "accept"),
    **dict.fromkeys(["reject", "rejected"], "reject"),
    **dict.fromkeys(["ignore", "ignored", "skip", "skipped", "was_cancelled"], "skip"),
}
# Fields that hold one of those words, and flags that are named by one.
VERDICT_KEYS = _WORD_KEYS | _VERDICTS.keys() - {"accept", "accepted"}
# What Prodigy and Label Studio note of the item, the form, and who answered when.
_NOTES = {
    *["id", "text", "image", "audio", "video", "html", "meta", "options", "config"],
    *["_input_hash", "_task_hash", "_view_id", "_session_id", "_annotator_id"],
    *["_timestamp", "from_name", "to_name", "origin", "task", "project", "unique_id"],
    *["completed_by", "created_at", "updated_at", "lead_time", "ground_truth"],
}
_KINDS = {("type", "choices"), ("type", "labels")}


def read_verdict(key: Any, value: Any) -> str | None:
    """Return "accept", "reject" or "skip" if a field of a record says so."""
    if key in _WORD_KEYS:
        return _VERDICTS.get(str(value).strip().lower())
    flags = {"True": _VERDICTS.get(key), "False": "accept"}
    return flags.get(str(value).capitalize()) if key in VERDICT_KEYS else None


def chosen_names(answer: Any) -> tuple[list[Any], bool]:
    """Return the names in a list or a record, and whether they are ruled out."""
    if isinstance(answer, Mapping):
        return _read_record(answer)
    items = list(answer) if is_list_like(answer) else [answer]
    if not any(isinstance(each, Mapping) for each in items):
        return items, False
    if len(items) > 1:
        raise ValueError(
            f"{answer!r} holds several answers. Keep one; if they are several "
            "labellers', give each a line and use vote_table."
        )
    return _read_record(items[0])


def _read_record(record: Mapping[Any, Any]) -> tuple[list[Any], bool]:
    # In an Arrow column each record has every record's keys, with None where absent.
    keys = [key for key in record if record[key] is not None or key in _WORD_KEYS]
    keys = [k for k in keys if k not in _NOTES and (k, str(record[k])) not in _KINDS]
    verdicts = {key: read_verdict(key, record[key]) for key in keys}
    holders = [key for key in keys if key in _NAME_KEYS]
    unknown = [key for key in keys if not verdicts[key] and key not in holders[:1]]
    if "skip" in verdicts.values():
        return [], False
    if not unknown and _NAME_KEYS & record.keys():
        names, is_rejected = chosen_names(record[holders[0]] if holders else None)
        return names, is_rejected or "reject" in verdicts.values()
    raise ValueError(
        f"{dict(record)!r} is a mapping that is not understood: look at the keys "
        f"{unknown or [*record]}. Pass each row's candidates as a list, or a record "
        "such as {'label': 'ash', 'answer': 'reject'}, with accept, reject or ignore."
    )

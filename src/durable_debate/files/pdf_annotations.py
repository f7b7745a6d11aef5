"""Reads what people add to a PDF's page: values in its form, typed text, stamps and comments.

A PDF keeps these as annotations, apart from the page's own text.
"""

from typing import Any

from pypdf import PageObject
from pypdf.generic import DictionaryObject, NameObject, StreamObject, create_string_object

_HIDDEN = 1 << 1 | 1 << 5
"""The annotation flags Hidden and NoView."""
_PASSWORD_OR_PUSH_BUTTON = 1 << 13 | 1 << 16
_MOST_PARENTS = 50


def annotation_lines(page: PageObject) -> list[str]:
    """Returns a line for each field and each added text, from the top of the page down."""
    found = [one.get_object() for one in _entry(page, "/Annots", list) or ()]
    shown = [
        one
        for one in found
        if isinstance(one, DictionaryObject) and not (_entry(one, "/F", int) or 0) & _HIDDEN
    ]
    lines: dict[object, str] = {}
    for annotation in sorted(shown, key=_position):
        if _entry(annotation, "/Subtype") == "/Widget":
            # The buttons of a radio group have no name of their own, and are one field.
            owner = annotation if "/T" in annotation else _entry(annotation, "/Parent")
            lines.setdefault(id(owner or annotation), _field_line(annotation))
        else:
            lines[id(annotation)] = _note_line(annotation, page)
    return ["\n".join(line.splitlines()) for line in lines.values() if line]


def _position(annotation: DictionaryObject) -> tuple[float, float]:
    corners = [n for n in _entry(annotation, "/Rect", list) or () if isinstance(n, int | float)]
    return -max(corners[1::2], default=0), min(corners[::2], default=0)


def _field_line(widget: DictionaryObject) -> str:
    field, names = DictionaryObject(), []
    node: DictionaryObject | None = widget
    for _ in range(_MOST_PARENTS):  # A field inherits its entries. The chain may be a circle.
        if node is None:
            break
        field = DictionaryObject({**node, **field})
        names.append(_text(_entry(node, "/T")))
        node = _entry(node, "/Parent", DictionaryObject)
    if (_entry(field, "/Ff", int) or 0) & _PASSWORD_OR_PUSH_BUTTON:
        return ""
    name = _text(_entry(field, "/TU")) or ".".join(dict.fromkeys(filter(None, reversed(names))))
    return f"[Form field {name}] {_value(field) or '(empty)'}"


def _value(field: DictionaryObject) -> str:
    kind, value = _entry(field, "/FT"), _entry(field, "/V")
    options = [option.get_object() for option in _entry(field, "/Opt", list) or ()]
    if kind == "/Sig" and isinstance(value, DictionaryObject):
        return f"(signed) {_text(_entry(value, '/Name'))}".strip()
    if kind == "/Btn":
        state = _text(value) or _text(_entry(field, "/AS")) or "Off"
        labels = {str(number): _text(option) for number, option in enumerate(options)}
        return "(not checked)" if state == "Off" else labels.get(state, state)
    labels = {
        _text(pair[0]): _text(pair[-1]) for pair in options if isinstance(pair, list) and pair
    }
    chosen = map(_text, value if isinstance(value, list) else [value])
    return ", ".join(labels.get(one, one) for one in chosen)


def _note_line(annotation: DictionaryObject, page: PageObject) -> str:
    kind, text = _entry(annotation, "/Subtype"), _text(_entry(annotation, "/Contents"))
    if kind not in ("/FreeText", "/Stamp", "/Watermark"):
        return f"[Comment] {text}" if text and kind not in ("/Link", "/Popup") else ""
    drawing = _entry(_entry(annotation, "/AP", dict) or {}, "/N", StreamObject)
    if not text and drawing is not None:
        text = page.extract_xform_text(drawing).strip()
    return f"[Added to the page] {text}" if text else ""


def _entry(dictionary: dict[Any, Any], key: str, kind: type = object) -> Any:
    """Returns an entry with its reference followed, or None if it is missing or of another kind."""
    value = dictionary[key].get_object() if key in dictionary else None
    return value if isinstance(value, kind) else None


def _text(value: Any) -> str:
    value = value if value is None else value.get_object()
    if isinstance(value, StreamObject):
        value = create_string_object(value.get_data())
    if isinstance(value, NameObject):
        return value.removeprefix("/")
    return str(value).strip() if isinstance(value, str | bytes | int | float) else ""

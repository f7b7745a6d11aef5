"""Gives a fix the indent of the lines that it replaces, where the model lost or shifted it."""

from durable_debate.review.placing.fixes.code_shape import bare_code, indent_of, open_brackets


def indented(new: list[str], quoted: str, old: list[str]) -> list[str] | None:
    """Returns the lines as they belong in the file. `quoted`: the first line of the quote."""
    true, copied, given = indent_of(old[0]), indent_of(quoted), indent_of(new[0])
    if given == true:
        return new
    if not given:
        return _with_lost_indent(new, old)
    if copied == true:  # The model copies indents well, so it means this one.
        return new
    if copied == given and all(line.startswith(given) for line in new if line.strip()):
        return [true + line.removeprefix(given) if line.strip() else "" for line in new]
    return None


def _with_lost_indent(new: list[str], old: list[str]) -> list[str]:
    """Indents the first line, and the others too if they are written relative to it."""
    true = indent_of(old[0])
    least = min(len(indent_of(line)) for line in old if line.strip())
    depths = [len(indent_of(line)) for line in new[1:] if line.strip()]
    is_relative = bool(depths) and (
        min(depths) < least or (_opens_a_block(new[0]) and depths[0] <= len(true))
    )
    rest = [true + line if is_relative and line.strip() else line for line in new[1:]]
    return [true + new[0], *rest]


def _opens_a_block(line: str) -> bool:
    is_an_entry = line.startswith("- ") and ": " in line  # Of a list of mappings, in YAML.
    return is_an_entry or bare_code(line).endswith(":") or max(open_brackets([line])) > 0

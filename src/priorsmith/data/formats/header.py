"""Where the data of a delimited table start, and what the lines above call its columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from priorsmith.data.aliases import meaning, role_of, split_heading
from priorsmith.data.cells import is_measurement, is_word
from priorsmith.data.formats.layout import WHITESPACE, Layout, is_comment, split

_PROSE = {"and", "by", "data", "for", "from", "in", "of", "series", "the", "versus", "vs", "with"}
# The line of dashes, or of type codes, under the names of an rdb file.
_RULE = re.compile(r"[-=_+]*|\d*[NS]")


@dataclass(frozen=True)
class Header:
    """`start` counts the lines before the data. `stray` words could not be lined up with it."""

    start: int
    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    stray: tuple[str, ...] = ()

    @property
    def identifiers(self) -> list[int]:
        """The columns that name objects. As numbers, 007 and 7 or two long ids would merge."""
        keys = (split_heading(name)[0] for name in self.names)
        return [index for index, key in enumerate(keys) if meaning(key) == "object"]


def find_header(layout: Layout) -> Header:
    rows = [[] if is_comment(line) else split(line, layout.separator) for line in layout.lines]
    first_data = next((i for i, row in enumerate(rows) if _is_data(row, layout)), 0)
    start = first_data
    # The first rows of data may have gaps or faults, which must be counted, not skipped.
    for index in reversed(range(first_data)):
        if _is_damaged_data(rows[index], layout):
            start = index
        elif any(rows[index]):
            break

    above = [(i, line) for i, line in enumerate(layout.lines[:start]) if re.search(r"\w", line)]
    named = [(i, names) for i, line in above if (names := _names(line, layout))]
    if not named:
        words = [_words(line) for _, line in above]
        return Header(start, stray=tuple(max(reversed(words), key=_count_roles, default=())))

    index, names = max(reversed(named), key=lambda item: min(_count_roles(item[1]), 2))
    below = [row for row in rows[index + 1 : start] if not all(map(_RULE.fullmatch, row))]
    units = below[0] if below and len(below[0]) == len(names) else []
    return Header(start, names, units)


def _measured_cells(row: list[str], layout: Layout) -> list[str]:
    return [row[i] for i in layout.measured if i < len(row)]


def _is_data(row: list[str], layout: Layout) -> bool:
    cells = _measured_cells(row, layout)
    return len(row) == layout.width and sum(map(is_measurement, cells)) >= max(2, len(cells) * 0.7)


def _is_damaged_data(row: list[str], layout: Layout) -> bool:
    cells = _measured_cells(row, layout)
    numbers, words = sum(map(is_measurement, cells)), sum(map(is_word, cells))
    if len(row) < layout.width:
        return numbers > 0 == words
    return numbers >= max(words, 1) and _count_roles(row) < 2


def _names(line: str, layout: Layout) -> list[str] | None:
    """The line as one name per column, if it can be a header."""
    text = _uncomment(line)
    own_cells = split(text, layout.separator)
    for names in (own_cells, _words(text), re.split(r"\s{2,}|\t|\s*[,;|]\s*", text.strip())):
        if len(names) == layout.width and _can_be_names(names, line, layout):
            return names
    # Where its cells are marked off beyond doubt, a header may be wider or narrower than the rows.
    is_marked = layout.separator != WHITESPACE or line.startswith('"')
    is_row = is_marked and not is_comment(line) and all(own_cells[:2])
    return own_cells if is_row and _count_roles(own_cells) >= 2 else None


def _can_be_names(names: list[str], line: str, layout: Layout) -> bool:
    if _PROSE & {name.lower() for name in names} and layout.separator not in line.replace(" ", ""):
        return False
    if all(map(_RULE.fullmatch, names)):
        return False
    if _count_roles(names) >= 2:
        return True
    # With few known names, only a line that is written like the data counts.
    if names != split(_uncomment(line), layout.separator):
        return False
    if is_comment(line):
        return "time" in map(role_of, names)
    return sum(map(is_word, _measured_cells(names, layout))) >= 2


def _uncomment(line: str) -> str:
    return re.sub(r"^ *[#%/]+\s*", "", line)


def _words(line: str) -> list[str]:
    """The words of a line, each with the bracketed unit or the "- 2450000" that follows it."""
    return re.findall(r"[^\s,;(\[]+(?:\s+-\s+[\d.]+)?(?:\s*[(\[][^)\]]*[)\]])?", _uncomment(line))


def _count_roles(names: Iterable[str]) -> int:
    return len(set(map(role_of, names)) - {None})

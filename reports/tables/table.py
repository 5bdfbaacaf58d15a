"""A table, apart from any format. All its text is plain, and each format escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby
from typing import NamedTuple

from reports.analysis import words
from reports.analysis.scores import Score, Scores


@dataclass(frozen=True)
class Entry:
    text: str = ""
    value: float | None = None  # what the text rounds
    spread: float | None = None
    note: str = ""
    addition: bool = False
    best: bool = False
    native: bool = False

    @property
    def marked(self) -> str:
        return f"{self.text} {words.ADDITION_MARK}" if self.addition else self.text

    @property
    def plus_minus(self) -> str:
        return f"± {words.number(self.spread, 2)}" if self.spread else ""

    @property
    def aside(self) -> str:
        """What follows the text."""
        return " ".join(filter(None, [self.plus_minus, self.note and f"({self.note})"]))


ABSENT = Entry("–")


class Column(NamedTuple):
    name: str
    group: str = ""
    numeric: bool = True
    ranked: bool = False  # holds errors that models are ranked on
    unit: str = ""  # of the values, where the text names its own

    @property
    def title(self) -> str:
        return f"{self.group}: {self.name}" if self.group else self.name


class Line(NamedTuple):
    entries: Sequence[Entry]
    published: bool = False


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    caption: str
    columns: Sequence[Column]
    blocks: Sequence[Sequence[Line]]

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block]

    def without(self, *names: str) -> "Table":
        """The table without the columns that have these names."""
        kept = [column.name not in names for column in self.columns]
        blocks = [[Line([*compress(entries, kept)], published) for entries, published in each] for each in self.blocks]
        return replace(self, columns=[*compress(self.columns, kept)], blocks=blocks)

    @property
    def ranked_values(self) -> list[float | None]:
        return [line.entries[i].value for line in self.lines for i, column in enumerate(self.columns) if column.ranked]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper header row as (name, columns spanned); empty if there is none."""
        groups = [(name, len(list(same))) for name, same in groupby(column.group for column in self.columns)]
        return groups if any(name for name, _ in groups) else []

    @property
    def legend(self) -> str:
        """The caption, and what the marks in this table mean."""
        entries = [entry for line in self.lines for entry in line.entries]
        notes = {
            "Mean ± standard deviation over seeds.": any(entry.spread for entry in entries),
            "Bold: the lowest in its group of rows.": any(entry.best for entry in entries),
            f"{words.ADDITION_MARK} An addition to the paper's three models.": any(e.addition for e in entries),
        }
        return " ".join([self.caption, *(note for note, applies in notes.items() if applies)])


def text_columns(*names: str) -> list[Column]:
    return [Column(name, numeric=False) for name in names]


def model_entry(scores: Scores, model: str) -> Entry:
    return Entry(model, addition=model in scores.additions)


def score_entry(score: Score) -> Entry:
    if score.mean is None:
        return Entry(score.trouble or "not tested")
    return Entry(words.number(score.mean), score.mean, score.spread, score.trouble)


def count_entry(count: int | None) -> Entry:
    return ABSENT if count is None else Entry(f"{count:,}", count)


def seconds_entry(seconds: float | None) -> Entry:
    return Entry(words.duration(seconds), seconds) if seconds else ABSENT


def mark_best(columns: Sequence[Column], lines: Sequence[Line]) -> list[Line]:
    """The lines, with the lowest of our values marked in each ranked column that has several."""
    lowest = {}
    for index in (index for index, column in enumerate(columns) if column.ranked):
        ours = [line.entries[index].value for line in lines if not line.published]
        if len(values := [value for value in ours if value is not None]) > 1:
            lowest[index] = min(values)

    def marked(index: int, entry: Entry) -> Entry:
        return replace(entry, best=True) if index in lowest and entry.value == lowest[index] else entry

    return [line if line.published else Line([marked(*each) for each in enumerate(line.entries)]) for line in lines]

"""Take a verdict apart: its log-odds token by token, and its score field by field."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from math import fsum
from typing import TYPE_CHECKING, NamedTuple

from spamnb._core import log_odds
from spamnb._engine.engine import Engine, verdict_of
from spamnb._message.raw import as_bytes
from spamnb._model.method import Method
from spamnb._model.personal import Layers, Personal
from spamnb._model.row import split_row
from spamnb._model.verdict import Thresholds, Verdict
from spamnb._model.weighted import Weighted
from spamnb._store.snapshot.file import Snapshot
from spamnb._tokens.tokenizer import read_names, read_rows

if TYPE_CHECKING:
    from spamnb._config.settings import Settings
    from spamnb._counts.table import Table
    from spamnb._message.raw import Mail

_STRUCTURE_KINDS = {"url", "html", "part", "charset", "encoding", "file", "trick"}


@dataclass(frozen=True, slots=True)
class Contribution:
    """What one token added to a message's log-odds."""

    token: str  # a body word is itself; any other token holds ":" or " "
    count: int  # how often the message counts it
    ham: int  # its count in the training matrix, where each message counts by its weight
    spam: int
    log_odds: float  # positive toward spam; 0 for a token that was never learned


@dataclass(frozen=True, slots=True)
class Explanation:
    """`prior` and the `log_odds` of all `contributions` add up to `verdict.log_odds`."""

    verdict: Verdict
    prior: float
    contributions: tuple[Contribution, ...] = field(repr=False)  # the strongest first


class Field(NamedTuple):
    """Tokens that are scored together. Under scheme 1 they are only shown together."""

    name: str  # a key of `Weighted.fields`
    tokens: list[Contribution]
    sequence: list[str]  # their names in the order of the message, repeats included
    z: float = 0.0  # their log-odds, scaled
    score: float = 0.0  # z, or the field's floor
    withheld: float = 0.0  # the part of the log-odds that z lacks, since From may be forged

    @property
    def log_odds(self) -> float:
        return fsum(token.log_odds for token in self.tokens)


class Window(NamedTuple):
    words: Field
    grams: Field
    displayed: bool

    @property
    def score(self) -> float:
        return self.words.score + self.grams.score


class ScoreBreakdown(NamedTuple):
    """The score of scheme 2 as terms: those of `head`, and those from `text` to `lift`."""

    head: list[Field]
    windows: list[Window]
    worst: int | None  # of the displayed windows
    unseen_window: int | None  # a window that is not displayed, if it counts
    text: float  # the soft maximum of the displayed windows
    unseen: float
    sender: float  # in a user's own training
    offset: float
    lift: float  # because few spams are known
    kind: str  # of the message
    hams_of_kind: int
    caution: float  # added to the cut-off, because those are few
    base: float | None  # the score by the base alone, where a training lies over one


def _ids(row: bytes) -> list[bytes]:
    return [row[i : i + 4] for i in range(0, len(row), 4)]


def _kind(token: str) -> str:
    kind, colon, _ = token.partition(":")
    if not colon:
        return "words"
    return "grams" if kind == "gram" else "structure" if kind in _STRUCTURE_KINDS else "header"


def _plain_fields(
    method: Method, table: Table, row: bytes, named: bytes, names: list[str]
) -> tuple[float, list[Field]]:
    """The prior, and the tokens by kind."""
    name_of, counts = dict(zip(_ids(named), names, strict=True)), Counter(_ids(row))
    prior, *alone = log_odds(table, [b"", *counts], method.balanced)
    learned = table.counts(b"".join(counts))
    kinds: dict[str, list[Contribution]] = {"words": [], "grams": [], "header": [], "structure": []}
    for (id, count), (ham, spam), odds in zip(counts.items(), learned, alone, strict=True):
        token = Contribution(name_of[id], count, ham, spam, count * (odds - prior))
        kinds[_kind(token.token)].append(token)
    return prior if row else 0.0, [Field(kind, tokens, names) for kind, tokens in kinds.items()]


def _break_down(
    method: Weighted, table: Table, row: bytes, named: bytes, names: list[str]
) -> ScoreBreakdown:
    name_of, scorer = dict(zip(_ids(named), names, strict=True)), method.scorer(table)
    terms = scorer.terms(row)
    (head, text), (named_head, named_text) = split_row(row), split_row(named)
    scores = zip(terms["z"], terms["floored"], terms["withheld"], strict=True)

    def next_field(name: str, ids: bytes, repeated: bytes) -> Field:
        found = zip(_ids(ids), scorer.tokens(ids), strict=True)
        tokens = [Contribution(name_of[id], 1, *counts) for id, counts in found]
        return Field(name, tokens, [name_of[id] for id in _ids(repeated)], *next(scores))

    fields = [next_field(name, ids, named_head[name]) for name, ids in head.items()]
    windows = [
        Window(next_field("words", words, all_words), next_field("grams", grams, all_grams), shown)
        for (words, grams, shown), (all_words, all_grams, _) in zip(text, named_text, strict=True)
    ]
    sender, base = 0.0, None
    if isinstance(method, Personal) and isinstance(table, Layers):
        sender = method.sender(table.own, table.base, row)[0]
        base = Weighted().judge(table.base, [row])[0][1]
    return ScoreBreakdown(
        fields,
        windows,
        terms["worst"] if terms["worst"] >= 0 else None,
        terms["unseen_window"] if terms["unseen_window"] >= 0 else None,
        terms["text"],
        terms["unseen"],
        sender,
        terms["offset"],
        terms["lift"],
        terms["kind"],
        terms["hams_of_kind"],
        terms["caution"],
        base,
    )


def _contributions(breakdown: ScoreBreakdown) -> list[Contribution]:
    """List the tokens that are in the log-odds. One counts once for each window that has it."""
    tokens = [token for field in breakdown.head for token in field.tokens]
    counts: Counter[Contribution] = Counter()
    for number, window in enumerate(breakdown.windows):
        found = window.words.tokens + window.grams.tokens
        if window.displayed:
            counts.update(found)
        elif number == breakdown.unseen_window:
            tokens += [replace(token, token=f"unseen:{token.token}") for token in found]
    return tokens + [replace(t, count=n, log_odds=n * t.log_odds) for t, n in counts.items()]


def take_apart(engine: Engine, raw: Mail) -> tuple[Explanation, ScoreBreakdown | list[Field]]:
    """Explain a verdict, with the terms of its score, or under scheme 1 its tokens by kind."""
    message, is_utf8 = as_bytes(raw)

    def read(
        snapshot: Snapshot, settings: Settings
    ) -> tuple[Explanation, ScoreBreakdown | list[Field]]:
        state = snapshot.state
        method = state.method
        way = method.reading, is_utf8, settings.authserv_id
        (row,), (cut,) = read_rows([message], *way)
        table, named = snapshot.table(row), read_names(message, *way)
        details: ScoreBreakdown | list[Field]
        if isinstance(method, Weighted):
            prior, details = 0.0, _break_down(method, table, row, *named)
            tokens = _contributions(details)
        else:
            prior, details = _plain_fields(method, table, row, *named)
            tokens = [token for field in details for token in field.tokens]
        tokens.sort(key=lambda token: -abs(token.log_odds))
        judged, thresholds = method.judge(table, [row])[0], Thresholds(state, settings.cost)
        verdict = verdict_of(message, cut, judged, thresholds, settings)
        return Explanation(verdict, prior, tuple(tokens)), details

    return engine.read(read)


def explain(engine: Engine, raw: Mail) -> Explanation:
    return take_apart(engine, raw)[0]

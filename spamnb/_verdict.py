"""From log-odds to a verdict."""

from __future__ import annotations

from spamnb._snapshot import State
from spamnb._weights import logistic, score

LABELS = ("ham", "spam")
LEAST_MESSAGES = 10  # of each class


class Verdict:
    """What the filter thinks of one message."""

    __slots__ = ("cut_short", "label", "log_odds", "probability", "reason", "score")

    label: str  # "ham", "unsure" or "spam"
    score: float  # positive on the side of spam
    probability: float  # of spam: the logistic function of the score
    log_odds: float  # the kernel's, from which the score is scaled
    reason: str | None  # why the label is not simply that of the score
    cut_short: bool  # the message passed a limit, and only part of it was read

    def __repr__(self) -> str:
        names = "label", "score", "probability", "reason", "cut_short"
        return f"Verdict({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def _fields(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self.__slots__)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdict) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(self._fields())


def label_number(label: str) -> int:
    if label not in LABELS:
        raise ValueError(f'the label is {label!r}: it must be "ham" or "spam"')
    return LABELS.index(label)


def too_little_training(state: State) -> str | None:
    ham, spam = state.messages
    if ham >= LEAST_MESSAGES and spam >= LEAST_MESSAGES:
        return None
    return f"too little training ({ham} ham and {spam} spam; it takes {LEAST_MESSAGES} of each)"


def _doubt(state: State) -> float:
    """What the score that spam needs is multiplied by, while little ham is known beside the spam.

    Good mail of a kind that the filter has not met then looks like spam.
    """
    ham, spam = state.messages
    return max(1.0, float(0.9 + 11 * (spam / (ham + spam)) ** 2 / ham**0.5))


def decide(log_odds: float, tokens: int, cut_short: bool, state: State, cost: float) -> Verdict:
    verdict = Verdict()
    verdict.log_odds, verdict.cut_short = log_odds, cut_short
    weighted = state.method == "weighted"
    verdict.score = score(log_odds, tokens) if weighted else log_odds
    verdict.probability = logistic(verdict.score)
    verdict.reason = too_little_training(state)
    if verdict.reason:
        verdict.label = "unsure"
    elif verdict.score <= 0:
        verdict.label = "ham"
    elif not weighted:
        verdict.label = "spam"
    elif verdict.probability <= cost / (cost + 1):
        verdict.label = "unsure"
    elif logistic(verdict.score / _doubt(state)) <= cost / (cost + 1):
        verdict.label = "unsure"
        verdict.reason = "likely spam, but too little ham is known to be sure"
    else:
        verdict.label = "spam"
    return verdict

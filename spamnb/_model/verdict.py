"""From log-odds to a verdict."""

from __future__ import annotations

from spamnb._model.score import logistic
from spamnb._model.state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spamnb._model.method import Judged

HAM, SPAM = 0, 1  # the labels
LABELS = ("ham", "spam")  # their names
LEAST_MESSAGES = 10  # of each class
_NEVER = float("inf")
_REASONS = {
    "allowed": "on the allow list ({})",
    "blocked": "on the block list ({})",
    "untrained": f"too little training ({{}} ham and {{}} spam; it takes {LEAST_MESSAGES} of each)",
    "doubtful": "likely spam, but too little ham is known to be sure",
}
_WITHHELD = {  # why what holds for a sender does not hold for one message
    "dmarc-fail": "the message fails DMARC",
    "other-origin": "it was earned by mail with another proof of who sent it",
}


class Verdict:
    """What the filter thinks of one message."""

    __slots__ = (
        "cause",
        "cut_off",
        "cut_short",
        "label",
        "log_odds",
        "probability",
        "reason",
        "score",
        "withheld",
    )

    label: str  # "ham", "unsure" or "spam"
    score: float  # positive on the side of spam
    probability: float  # of spam: the logistic function of the score
    cut_off: float  # the score that this message must pass to be spam; infinite while untrained
    log_odds: float  # the kernel's, from which the score is derived
    cause: str | None  # why the label is not simply that of the score: a key of _REASONS
    withheld: str | None  # why a standing or an allow entry was not applied: a key of _WITHHELD
    reason: str | None  # both of these, for people
    cut_short: bool  # the message passed a limit, and only part of it was read

    def __repr__(self) -> str:
        names = "label", "score", "probability", "reason", "cut_short"
        return f"Verdict({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def _fields(self) -> tuple[object, ...]:
        return tuple(getattr(self, name, None) for name in self.__slots__)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdict) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(self._fields())


class Withheld(tuple[float, float, float]):
    """What a method made of a message that claims a sender's standing, and does not get it."""


def label_number(label: str) -> int:
    if label not in LABELS:
        raise ValueError(f'the label is {label!r}: it must be "ham" or "spam"')
    return LABELS.index(label)


def too_little_training(state: State) -> str | None:
    is_ready = min(state.messages) >= LEAST_MESSAGES
    return None if is_ready else _REASONS["untrained"].format(*state.messages)


def overrule(verdict: Verdict, label: str, cause: str, *details: object) -> None:
    verdict.label, verdict.cause, verdict.reason = label, cause, _REASONS[cause].format(*details)
    verdict.withheld = None


def withhold(verdict: Verdict, what: str, why: str) -> None:
    """Note that something that holds for the claimed sender was not applied."""
    note = f"{what} was withheld: {_WITHHELD[why]}"
    verdict.withheld, verdict.reason = why, f"{verdict.reason}; {note}" if verdict.reason else note


class Thresholds:
    """What turns scores into verdicts, for one state of the training and one cost."""

    def __init__(self, state: State, cost: float) -> None:
        self.cut_off, self._messages = state.method.cut_off(cost), state.messages
        self._is_trained = min(state.messages) >= LEAST_MESSAGES
        self._raised = (
            state.method.raised_cut_off(cost, state.messages) if self._is_trained else _NEVER
        )

    def decide(self, judged: Judged, cut_short: bool = False) -> Verdict:
        verdict = Verdict()
        verdict.log_odds, score, caution = judged
        verdict.score, verdict.probability = score, logistic(score)
        verdict.cut_off, verdict.cut_short = self._raised + caution, cut_short
        verdict.cause = verdict.reason = verdict.withheld = None
        if not self._is_trained:
            overrule(verdict, "unsure", "untrained", *self._messages)
        elif score <= 0:
            verdict.label = "ham"
        elif score <= self.cut_off:
            verdict.label = "unsure"
        elif score <= verdict.cut_off:
            overrule(verdict, "unsure", "doubtful")
        else:
            verdict.label = "spam"
        return verdict

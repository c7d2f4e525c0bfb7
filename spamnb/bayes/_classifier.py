"""What the classifiers share: labels, priors, decisions and scikit-learn's conventions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ._attributes import Kind, Matrix, as_matrix, kinds_of
from ._checks import check_number, finite_array, probabilities
from ._tables import Array, log, log_sum, normalise, rows_by_code
from ._values import Codebook, as_array

BLOCK_ROWS = 8192  # scored at once, so that the work stays in the processor's cache


class Members(NamedTuple):
    """The training rows of one class, and the share of each that belongs to it."""

    rows: Array
    weights: Array


def members_of(labels: Array) -> list[Members]:
    """The members of each class. A row with no label is in none."""
    return [Members(rows, np.ones(len(rows))) for rows in rows_by_code(labels + 1)[1:]]


@dataclass(eq=False)
class Classifier(ABC):
    """A model of P(class) and P(row | class). Inside, scores have one row for each class."""

    kinds: Kind | Sequence[Kind] = "categorical"
    _: KW_ONLY
    smoothing: float = 1.0
    prior: str | Mapping[Any, float] | Sequence[float] = "learned"
    loss: ArrayLike | None = None

    _kind_names: ClassVar[tuple[str, ...]] = ("categorical",)
    _needs_every_label: ClassVar[bool] = True

    @abstractmethod
    def _fit(self, X: Matrix, kinds: list[Kind], labels: Array) -> None:
        """Learn P(row | class)."""

    @abstractmethod
    def _log_likelihood(self, X: Matrix) -> Array:
        """log P(row | class)."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows `X` and their labels `y`, forgetting any earlier fit."""
        vars(self).pop("n_features_in_", None)  # set last: a fit that fails leaves no model
        check_number("smoothing", self.smoothing)
        matrix = as_matrix(X)
        height, width = matrix.shape
        book, labels = Codebook.learn(_as_labels(y, height))
        if not book:
            raise ValueError("y has no labels")
        if self._needs_every_label and labels.min() < 0:
            raise ValueError(f"row {labels.argmin()} has no label; NaiveBayesEM takes such rows")
        self.classes_ = book.array()
        self._loss_matrix()
        self._fit_prior(np.bincount(labels[labels >= 0]))
        self._fit(matrix, kinds_of(self.kinds, width, self._kind_names), labels)
        self._column_names = list(getattr(X, "columns", []))
        self.n_features_in_: int = width
        return self

    def predict_joint_log_proba(self, X: Any) -> Array:
        """log P(row, class), with a column for each of `classes_`."""
        if not hasattr(self, "n_features_in_"):
            raise ValueError(f"this {type(self).__name__} is not fitted: call fit first")
        matrix = as_matrix(X)
        height, width = matrix.shape
        if width != self.n_features_in_:
            raise ValueError(f"X has {width} columns, but fit saw {self.n_features_in_}")
        names = list(getattr(X, "columns", []))
        if names and self._column_names and names != self._column_names:
            raise ValueError(f"X has the columns {names}, but fit saw {self._column_names}")
        joint = np.empty((len(self.classes_), height))
        for start in range(0, height, BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            joint[:, block] = self._log_likelihood(matrix[block]) + self._log_prior
        return joint.T

    def predict_log_proba(self, X: Any) -> Array:
        """log P(class | row). A row that is impossible in every class gets the prior."""
        return self._log_posterior(self.predict_joint_log_proba(X).T).T

    def predict_proba(self, X: Any) -> Array:
        """P(class | row), with a column for each of `classes_`."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def predict_risk(self, X: Any) -> Array:
        """The expected loss of deciding on each class; without `loss`, the chance of error."""
        posterior, loss = self.predict_proba(X), self._loss_matrix()
        return np.asarray(1 - posterior if loss is None else posterior @ loss.T)

    def predict(self, X: Any) -> Array:
        """The class of the highest posterior or, with `loss`, of the least risk."""
        if self.loss is None:
            best = self._or_prior(self.predict_joint_log_proba(X).T).argmax(axis=0)
        else:
            best = self.predict_risk(X).argmin(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any) -> float:
        """The share of rows that `predict` gets right."""
        predicted = self.predict(X)
        return float(np.mean(predicted == _as_labels(y, len(predicted))))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Replace some of the constructor's arguments, for the next `fit`."""
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise ValueError(f"{type(self).__name__} has no parameter {unknown[0]!r}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so the import cannot fail.
        from sklearn import utils  # type: ignore[import-untyped, import-not-found, unused-ignore]

        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(),
            input_tags=utils.InputTags(sparse=True, categorical=True, string=True, allow_nan=True),
        )

    def _fit_prior(self, class_sizes: Array) -> None:
        prior: Any = self.prior
        if isinstance(prior, str):
            if prior not in ("learned", "uniform"):
                raise ValueError(f"prior must be 'learned', 'uniform' or numbers, not {prior!r}")
            prior = normalise(class_sizes * (prior == "learned"), self.smoothing)
        elif hasattr(prior, "keys"):
            classes = self.classes_.tolist()
            if set(prior.keys()) != set(classes):
                raise ValueError(f"prior must name the classes {classes}, not {list(prior.keys())}")
            prior = [prior[label] for label in classes]
        self.class_prior_ = probabilities("prior", prior, class_sizes.shape)
        self._log_prior = log(self.class_prior_)[:, None]

    def _loss_matrix(self) -> Array | None:
        shape = [len(self.classes_)] * 2
        return None if self.loss is None else finite_array("loss", self.loss, shape)

    def _or_prior(self, joint: Array) -> Array:
        return np.where(joint.max(axis=0) == -np.inf, self._log_prior, joint)

    def _log_posterior(self, joint: Array) -> Array:
        joint = self._or_prior(joint)
        joint -= joint.max(axis=0)  # first, or a huge joint would swallow the normaliser
        joint -= log_sum(joint, axis=0)
        return joint


def _as_labels(y: Any, rows: int) -> Array:
    labels = as_array(y)
    if labels.shape != (rows,):
        raise ValueError(f"y must have one label for each of {rows} rows, not shape {labels.shape}")
    return labels

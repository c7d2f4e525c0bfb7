"""Naive Bayes, from labelled rows or, by EM, from partly labelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._attributes import Kind, Matrix
from ._checks import check_integer, check_number
from ._classifier import Classifier, Members, members_of
from ._likelihoods import Counts, Discrete, Gaussian, Likelihood
from ._tables import Array, converged, log_sum, smoothing_term


class NaiveBayes(Classifier):
    """Attributes that are independent given the class.

    kinds: "categorical", "gaussian", "counts" or `Bins`; one for all columns or one for each.
    smoothing: added to every count; 0 is maximum likelihood and 1 is Laplace's rule.
    prior: "learned", "uniform", or probabilities by label or in the order of `classes_`.
    loss: `loss[decided][true]` in the order of `classes_`; `predict` then minimises the risk.
    """

    _kind_names = ("categorical", "gaussian", "counts")

    def _fit(self, X: Matrix, kinds: list[Kind], labels: Array) -> None:
        self._fit_parts(self._learn(X, kinds), members_of(labels))

    def _log_likelihood(self, X: Matrix) -> Array:
        return self._product([part.read(X[:, columns]) for part, columns in self._parts])

    def _learn(self, X: Matrix, kinds: list[Kind]) -> list[Any]:
        """Give the columns of each kind to one part, and return what each part has read."""
        owners: dict[Kind, Likelihood] = {"gaussian": Gaussian(), "counts": Counts()}
        discrete = Discrete()
        shares: dict[Likelihood, list[int]] = {}
        for j, kind in enumerate(kinds):
            part = owners.get(kind, discrete) if isinstance(kind, str) else discrete
            shares.setdefault(part, []).append(j)
        self._parts = [
            (part, js if len(shares) > 1 else slice(None)) for part, js in shares.items()
        ]
        return [
            part.learn(X[:, columns], [kinds[j] for j in shares[part]])
            for part, columns in self._parts
        ]

    def _fit_parts(self, data: list[Any], classes: Sequence[Members]) -> None:
        for (part, _), columns in zip(self._parts, data, strict=True):
            part.fit(columns, classes, self.smoothing)

    def _product(self, data: list[Any]) -> Array:
        pairs = zip(self._parts, data, strict=True)
        return np.asarray(sum(part.log_likelihood(columns) for (part, _), columns in pairs))


@dataclass(eq=False, kw_only=True)
class NaiveBayesEM(NaiveBayes):
    """Naive Bayes that also learns from the rows whose label is None or NaN.

    It stops after `max_iter` steps, or one that gains at most `tol` of the objective's size.
    `objective_` lists the objective of the labelled rows' model, then that after each step.
    """

    max_iter: int = 100
    tol: float = 1e-6

    _needs_every_label = False

    def _fit(self, X: Matrix, kinds: list[Kind], labels: Array) -> None:
        check_integer("max_iter", self.max_iter, 0)
        check_number("tol", self.tol)
        data = self._learn(X, kinds)
        labelled, unlabelled = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0)
        classes = known = members_of(labels)
        self.objective_: list[float] = []
        while len(self.objective_) <= self.max_iter and not converged(self.objective_, self.tol):
            self._fit_prior(np.array([members.weights.sum() for members in classes]))
            self._fit_parts(data, classes)
            joint = self._product(data) + self._log_prior
            fit = joint[labels[labelled], labelled].sum() + log_sum(joint[:, unlabelled], 0).sum()
            self.objective_.append(float(fit) + self._smoothing_term())
            shares = np.exp(self._log_posterior(joint[:, unlabelled]))
            classes = [
                Members(np.append(rows, unlabelled), np.append(weights, share))
                for (rows, weights), share in zip(known, shares, strict=True)
            ]

    def _smoothing_term(self) -> float:
        tables = [table for part, _ in self._parts for table in part.log_tables]
        if isinstance(self.prior, str) and self.prior == "learned":
            tables.append(self._log_prior)
        return smoothing_term(tables, self.smoothing)

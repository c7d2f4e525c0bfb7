"""Time spamnb.bayes.NaiveBayes against scikit-learn, and print a Markdown table."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from spamnb.bayes import NaiveBayes

ATTRIBUTES = 20
VALUES = 8  # of each categorical attribute
RUNS = 3


def seconds(step: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    step(*arguments)
    return time.perf_counter() - start


def compare(kind: str, theirs: Any, X: Any, y: Any) -> None:
    ours = NaiveBayes(kind)
    for step, arguments in [("fit", (X, y)), ("predict", (X,))]:
        runs = [
            [seconds(getattr(model, step), *arguments) for model in (ours, theirs)]
            for _ in range(RUNS)
        ]
        mine, other = np.min(runs, axis=0)
        print(f"| {kind} | {step} | {mine:.2f} s | {other:.2f} s | {other / mine:.1f} |")
    if (agreement := np.mean(ours.predict(X) == theirs.predict(X))) < 0.99:
        raise SystemExit(f"the {kind} models agree on only {agreement:.1%} of the rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--classes", type=int, default=3)
    options = parser.parse_args()

    random = np.random.default_rng(0)
    y = random.integers(options.classes, size=options.rows)
    centres = random.normal(scale=0.3, size=(options.classes, ATTRIBUTES))
    X = random.normal(centres[y])
    categories = np.digitize(X, np.linspace(-1.5, 1.5, VALUES - 1))

    print("| attributes | step | spamnb | scikit-learn | times as fast |")
    print("| --- | --- | --- | --- | --- |")
    compare("categorical", CategoricalNB(), categories, y)
    compare("gaussian", GaussianNB(), X, y)


if __name__ == "__main__":
    main()

"""Checks of the parameters that callers give."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np

from ._tables import Array


def check_number(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise ValueError(f"{name} must be a finite number from 0 up, not {value!r}")


def check_integer(name: str, value: object, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be an integer from {least} up, not {value!r}")


def finite_array(name: str, values: object, shape: Sequence[int]) -> Array:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers of shape {tuple(shape)}") from None
    if array.shape != tuple(shape):
        raise ValueError(f"{name} must have shape {tuple(shape)}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite numbers only")
    return array


def probabilities(name: str, values: object, shape: Sequence[int]) -> Array:
    """Read distributions that lie along the last axis."""
    table = finite_array(name, values, shape)
    if table.min() < 0:
        raise ValueError(f"{name} has a negative probability, {table.min():g}")
    sums = table.sum(axis=-1, keepdims=True)
    if (wrong := sums[abs(sums - 1) > 1e-6]).size:
        raise ValueError(f"{name} must sum to 1 along its last axis, not to {wrong[0]:.8g}")
    table /= sums
    return table

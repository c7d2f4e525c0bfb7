"""Bayesian classifiers and discrete Bayesian networks, on NumPy alone."""

from ._attributes import Bins
from ._mdl import mdl_score, mdl_structure
from ._naive import NaiveBayes, NaiveBayesEM
from ._network import Network
from ._pc import pc_structure
from ._seminaive import AODE, SPODE, TAN

__all__ = [
    "AODE",
    "SPODE",
    "TAN",
    "Bins",
    "NaiveBayes",
    "NaiveBayesEM",
    "Network",
    "mdl_score",
    "mdl_structure",
    "pc_structure",
]

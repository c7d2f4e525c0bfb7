import math

import numpy as np
import pytest
from bayes_examples import SPRINKLER, draw, random_network
from pytest import approx
from scipy import stats

from spamnb.bayes import Network, mdl_score, mdl_structure, pc_structure
from spamnb.bayes._pc import g_test

each_search = pytest.mark.parametrize("search", [mdl_structure, pc_structure])


@each_search
@pytest.mark.parametrize("seed", range(4))
def test_a_known_network_is_recovered(search, seed):
    data = draw(SPRINKLER, 5000, seed, missing=0.02)
    found = search({node: data[node] for node in np.random.default_rng(seed).permutation([*data])})
    assert set(found["wet"]) == {"rain", "sprinkler"}
    assert found["slippery"] == ("wet",)
    # Data cannot tell which way the two links of "cloudy" point, only that they do not collide.
    assert len(found["cloudy"]) < 2
    links = {frozenset([node, parent]) for node in found for parent in found[node]}
    assert links == {frozenset([n, p]) for n, ps in SPRINKLER.parents.items() for p in ps}


@each_search
def test_independent_and_constant_columns_stay_unlinked(search):
    data = dict(zip("abc", np.random.default_rng(0).integers(3, size=(3, 1000)), strict=True))
    assert search(data | {"d": ["x"] * 1000}) == dict.fromkeys("abcd", ())
    assert search({"a": [1]}) == {"a": ()}


@each_search
@pytest.mark.parametrize("seed", range(6))
def test_scant_data_still_gives_an_acyclic_graph(search, seed):
    data = draw(random_network(seed, zeros=0.3), 150, seed)
    found = search(data)
    assert Network.learn(data, found).parents == found
    assert mdl_score(data, found) < mdl_score(data, {})


def test_mdl_score_follows_its_definition():
    data = draw(SPRINKLER, 500)
    fit = Network.learn(data, SPRINKLER.parents, smoothing=0).log_likelihood(data)
    assert mdl_score(data, SPRINKLER.parents) == approx(math.log(500) / 2 * 11 - fit)


def test_mdl_search_skips_tables_that_cannot_pay_for_themselves():
    unique = np.arange(20_000)
    assert mdl_structure({"a": unique, "b": unique}) == {"a": (), "b": ()}


@pytest.mark.parametrize("shape", [(1, 2, 2), (1, 2, 3), (3, 2, 2), (5, 4, 6), (41, 8, 8)])
def test_the_g_test_equals_scipy(shape):
    counts = np.random.default_rng(0).poisson(20, shape)
    tests = [stats.chi2_contingency(c, correction=False, lambda_=0) for c in counts]
    expected = stats.chi2.sf(sum(t.statistic for t in tests), sum(t.dof for t in tests))
    assert g_test(counts) == approx(expected)
    assert g_test(np.pad(counts, 1)) == approx(expected)


def test_bad_input():
    with pytest.raises(ValueError, match="complete rows"):
        mdl_structure({"a": [1, None], "b": [None, 1]})
    with pytest.raises(ValueError, match="alpha"):
        pc_structure({"a": [1]}, alpha=5)

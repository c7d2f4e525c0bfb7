"""`classify_many` and `learn_many` agree with the commands and with their single forms."""

import email

import pytest
from support import CORPUS, HAM, SPAM, corpus, spamnb

from spamnb import Filter
from spamnb._engine.engine import Engine

PAIRS = [(raw, label) for label in ("ham", "spam") for raw in corpus(label)]


def test_classify_many_keeps_the_order_of_any_mix_of_types(trained):
    latin = "Content-Type: text/plain; charset=koi8-r\n\ncafé déjà payé, prize money\n"
    messages = [HAM, latin, latin.encode(), email.message_from_bytes(SPAM), b""] * 40
    with Filter() as spam_filter:
        assert spam_filter.classify_many(iter(messages)) == [*map(spam_filter.classify, messages)]
        assert spam_filter.classify_many([]) == []


@pytest.mark.slow
def test_learn_many_gives_the_filter_that_train_gives(tmp_path):
    spamnb("train", "--db", tmp_path / "trained", CORPUS / "ham", CORPUS / "spam")
    counts = Filter().learn_many(iter(PAIRS))
    assert counts == {"new": len(PAIRS), "known": 0, "moved": 0, "conflicting": 0}
    unseen = corpus("unseen")
    assert Filter().classify_many(unseen) == Filter(tmp_path / "trained").classify_many(unseen)


def test_learn_many_counts_what_became_of_each(trained):
    pairs = [(HAM, "ham"), (HAM, "spam"), PAIRS[0], (PAIRS[1][0], "spam")]
    assert Filter().learn_many(pairs) == {"new": 0, "known": 1, "moved": 1, "conflicting": 1}
    assert Filter().learn_many([HAM, SPAM], "ham")["new"] == 2


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("one text", "ham"), TypeError),
        (([HAM, SPAM],), TypeError),
        (([(HAM, "ham"), (SPAM, "junk")],), ValueError),
    ],
)
def test_a_wrong_call_learns_nothing(db, arguments, error):
    with pytest.raises(error):
        Filter().learn_many(*arguments)
    assert not db.exists()


@pytest.mark.parametrize("meanwhile", ["nothing", "learning", "damage", "a user"])
def test_a_table_that_was_loaded_ahead_is_used_only_if_it_is_the_current_one(trained, meanwhile):
    messages, engine = [HAM, SPAM] * 20, Engine(trained)
    if meanwhile == "damage":
        data = bytearray((trained / "tokens").read_bytes())
        data[-2000] ^= 1
        (trained / "tokens").write_bytes(data)
    if meanwhile == "a user":
        (engine := engine.for_user("ann")).learn(HAM, 1)
    engine.load_ahead()
    if meanwhile == "learning":
        engine.learn(HAM, 1)
    assert engine.classifier()(messages) == list(map(engine.classify, messages))

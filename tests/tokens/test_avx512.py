"""The loops for AVX-512 give the rows that the portable ones give."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import corpus

from spamnb._tokens.tokenizer import BODY_WORDS, SAMPLES, WINDOWS, read_rows
from spamnb._tokens.words import use_avx512

pytestmark = pytest.mark.skipif(not use_avx512(True), reason="the processor has no AVX-512 VBMI2")

WORDS = st.one_of(
    st.text("aZ9", min_size=1, max_size=70),
    st.text("aZ9éЖ中", max_size=20),
    st.sampled_from([" ", "@[`{/:", "a b " * 40, "a." * 64, "word " * 300]),
)


def assert_alike(messages):
    for reading in SAMPLES, BODY_WORDS, WINDOWS:
        try:
            use_avx512(False)
            portable = read_rows(messages, reading)
        finally:
            use_avx512(True)
        assert read_rows(messages, reading) == portable


def test_the_corpus():
    assert_alike([*corpus("ham"), *corpus("spam")])


@given(st.lists(WORDS, max_size=30).map(" ".join))
def test_words_of_any_length_at_any_place(text):
    assert_alike([f"Subject: {text}\n\n{text}".encode()])


def test_a_text_may_end_anywhere_in_a_block():
    text = b"a bc def ghijklmn opqrstuvw 0123456789ABCDEFG " * 5
    assert_alike([b"Subject: " + text[:end] + b"\n\n" + text[:end] for end in range(len(text))])

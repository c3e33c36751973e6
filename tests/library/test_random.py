"""The module `random`. With a seed, it must choose as stock Salt does."""

import string

import pytest


@pytest.mark.parametrize(
    "call",
    [
        ["hash", "café"],
        ["hash", "text", "md5"],
        ["str_encode", "café"],
        ["shadow_hash", "pepper", "secret"],
        ["rand_int", "seed=7"],
        ["rand_int", "-50", "50", "seed=pump"],
        ["rand_int", "0", "4294967295", "seed=-3"],
        ["rand_int", "1", "1000000000000000", "seed=0"],
        ["seed", "100000"],
        ["seed", "64", "pump"],
        ["sample", list(range(100)), "4", "seed=pump"],
        ["shuffle", ["a", 1, None, {"b": 2}], "seed=pump"],
        ["shuffle", "letters", "seed=pump"],
    ],
)
def test_the_same_answer(oracle, call):
    oracle.same(f"random.{call[0]}", *call[1:])


@pytest.mark.parametrize(
    ("arguments", "alphabet"),
    [
        ({}, string.ascii_letters + string.digits + string.punctuation),
        ({"punctuation": False, "uppercase": False}, string.ascii_lowercase + string.digits),
        ({"chars": "xyz"}, "xyz"),
        ({"chars": "xyz", "printable": True}, string.printable),
    ],
)
def test_the_characters_of_random_text(oracle, arguments, alphabet):
    for call in oracle.pinch, oracle.stock:
        text = call("random.get_str", 4000, **arguments).value
        assert (len(text), set(text)) == (4000, set(alphabet))


def test_without_a_seed_the_answers_differ(oracle):
    for call in ["get_str"], ["shadow_hash"], ["rand_int", 0, 2**60], ["shuffle", list(range(30))]:
        one, other = (oracle.pinch(f"random.{call[0]}", *call[1:]).value for _ in range(2))
        assert one != other


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (["rand_int", "2", "1"], "from 2 to 1"),
        (["seed", "0"], "from 0 to -1"),
        (["sample", "[a]", "2"], "larger than population"),
        (["get_str", "9999999"], "at most"),
        (["get_str", "8", "None", "False", "False", "False", "False"], "no characters"),
        (["hash", "text", "crc"], "not supported"),
        (["str_encode", "text", "rot13"], "valid encoder"),
    ],
)
def test_bad_input(oracle, call, message):
    outcome = oracle.pinch(f"random.{call[0]}", *call[1:])
    assert outcome.status != 0 and message in outcome.stderr

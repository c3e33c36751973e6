"""The `test` module."""

import re

import pytest

from harness import LATEST


@pytest.mark.parametrize(
    "call",
    [
        ("test.ping",),
        ("test.true",),
        ("test.false",),
        ("test.version",),
        ("test.conf_test",),
        ("test.echo", "{a: [1, 2.0, null]}"),
        ("test.outputter", "[x, 1]"),
        ("test.sleep", "0.5"),
        ("test.rand_sleep", "0"),
        ("test.retcode",),
        ("test.retcode", "0"),
        ("test.assertion", "[0]"),
        ("test.arg_clean", "1", "two", "three=[3]"),
        ("test.cross_test", "test.retcode", "[3]"),
        ("test.cross_test", "test.arg", "[1, two]"),
        ("test.cross_test", "test.arg_repr", "[it's]"),
        ("test.cross_test", "test.arg_type", "[1, 1.0, x, null, true, [], {}]"),
        ("test.try", "test.arg_clean", "a=1"),
        ("test.try", "cmd.run", "cmd=echo $0"),
        ("test.provider", "cmd"),
        ("test.provider", "absent"),
        ("test.try", "test.exception"),
        ("test.raise_exception", "Nonsense"),
        ("test.random_hash", "0"),
        *[("test.rand_str", "0", kind) for kind in ("md5", "sha1", "sha224", "sha384", "sha512")],
    ],
    ids=" ".join,
)
def test_the_same_as_stock(oracle, call):
    oracle.same(*call)


@pytest.mark.parametrize(
    ("function", "number"),
    [*[("test.fib", n) for n in (0, 1, 50, 92)], *[("test.collatz", n) for n in (1, 6, 27)]],
)
def test_sequences_are_those_of_stock(oracle, function, number):
    sequence, seconds = oracle.pinch(function, number).value
    assert repr(sequence) == repr(oracle.stock(function, number).value[0])
    assert isinstance(seconds, float)


def test_a_long_fibonacci_number_keeps_every_digit(oracle):
    assert oracle.pinch("test.fib", 2000).value[0] == str(oracle.stock("test.fib", 2000).value[0])


@pytest.mark.parametrize("call", [("test.collatz", 0), ("test.fib", -1), ("test.fib", 20001)])
def test_work_without_end_is_refused(oracle, call):
    outcome = oracle.pinch(*call)
    assert (outcome.value, outcome.status) == (None, 1)
    assert call[0].removeprefix("test.") in outcome.stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("test.exception",), "Exception: Test Exception"),
        (("test.assertion", ""), "AssertionError"),
        (("test.raise_exception", "ValueError", "oops"), "ValueError: oops"),
        (("test.raise_exception", "salt.exceptions.CommandExecutionError", "oops"), "ERROR: oops"),
        (
            ("test.raise_exception", "salt.exceptions.SaltInvocationError", "oops"),
            "ERROR executing 'test.raise_exception': oops",
        ),
    ],
)
def test_each_kind_of_failure(minion, call, message):
    answer = minion.job(*call)
    assert answer.retcode != 0
    assert message in answer.value


def test_keywords_come_with_the_details_of_the_job(minion):
    answer = minion.job("test.kwarg", colour="red")
    assert answer.value.items() >= {"colour": "red", "__pub_jid": answer.jid}.items()


def test_random_hashes_differ(minion):
    hashes = {minion.run("test.random_hash") for _ in range(3)}
    assert len(hashes) == 3
    assert all(re.fullmatch("[0-9a-f]{64}", each) for each in hashes)


def test_options_and_grains(minion):
    assert minion.run("test.get_opts")["id"] == minion.id
    assert minion.run("test.opts_pkg")["grains"]["kernel"] == "Linux"


def test_versions(minion, oracle):
    system = minion.run("test.versions_information")["System Versions"]
    expected = oracle.stock("test.versions_information").value["System Versions"]
    for name in ("machine", "release", "system"):
        assert system[name] == expected[name]
    assert minion.run("test.versions").startswith(f"Salt Version:\n          Salt: {LATEST}\n \n")

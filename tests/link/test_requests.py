"""Replies that are forged, refused, slow or missing."""

import time

import pytest

from harness import wait_for
from link.mock_master import SILENCE
from link.salt_crypto import RsaKey, SymmetricKey

FORGED_PILLAR = {
    "not signed by the master's key": lambda: {"by": RsaKey()},
    "signed for another key": lambda: {"key": b"another"},
    "wrong nonce": lambda: {"nonce": "0" * 32},
}


@pytest.mark.parametrize("reason", FORGED_PILLAR)
def test_forged_pillar_is_refused(mock, make_agent, reason):
    mock.pillar, agent = {"forged": 1}, make_agent()
    assert "forged" in agent.call("pillar.items").stdout
    mock.handlers["_pillar"] = lambda load: mock.pillar_reply(load, **FORGED_PILLAR[reason]())
    result = agent.call("pillar.items")
    assert "forged" not in result.stdout
    assert reason in result.stdout + result.stderr


def test_a_reply_to_another_request_is_refused(mock, join):
    agent = join()
    mock.handlers["_return"] = lambda load: mock.sealed({"nonce": "0" * 32})
    mock.run("test.ping")
    agent.wait_for_log("_return .* wrong nonce")
    nonces = [request["load"]["nonce"] for request in mock.requests]
    assert len(set(nonces)) == len(nonces)


def test_an_expired_session_is_renewed_without_losing_the_return(mock, join):
    join()
    mock.session_key = SymmetricKey()
    assert mock.run("test.echo", "kept") == "kept"


def test_a_flood_of_bad_load_causes_few_sign_ins_and_no_downgrade(mock, join):
    agent = join()
    mock.handlers["_return"] = lambda load: "bad load"
    sign_ins, began = len(mock.sign_ins), time.monotonic()
    for number in range(12):
        mock.publish(mock.job(f"{number:020}"))
        # Apart, or they would share a sign-in in any case.
        time.sleep(0.2)
    assert len(mock.sign_ins) - sign_ins <= 3 + (time.monotonic() - began) / 5
    agent.wait_for_log("request_server_ttl.*clock")
    assert {message["version"] for message in mock.requests + mock.sign_ins} == {3}
    assert not [*agent.root.rglob("aside")], "no return is given up"


def test_an_unanswered_return_is_sent_again(mock, join):
    agent = join(return_retry_timer=1, return_retry_timer_max=1, return_retry_tries=2)
    mock.handlers["_return"] = lambda load: SILENCE
    mock.publish(mock.job("ignored"))
    wait_for(lambda: len(mock.returns("ignored")) >= 2, "a second try")
    agent.wait_for_log("_return .* no reply in 1 s")
    first, second = mock.returns("ignored")[:2]
    assert first["nonce"] != second["nonce"]


@pytest.mark.parametrize("verdict", ["", False])
def test_a_return_that_the_master_lost_is_logged(mock, join, verdict):
    agent = join()
    mock.handlers["_return"] = lambda load: mock.sealed(load, verdict)
    mock.run("test.ping")
    agent.wait_for_log("did not keep the return")


def test_slow_pillar_holds_up_no_return(mock, join):
    join(request_channel_timeout=1000, process_count_max=10)
    mock.run("pillar.items")
    mock.handlers["_pillar"] = lambda load: SILENCE
    asked = len(mock.loads("_pillar"))
    for number in range(5):
        mock.publish(mock.job(f"slow-{number}", fun="pillar.items"))
    wait_for(lambda: len(mock.loads("_pillar")) >= asked + 4, "the requests for pillar")
    assert mock.run("test.ping") is True

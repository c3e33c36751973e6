"""Publishes that a real master would not send."""

import base64

import pytest

from harness import wait_for
from link.salt_crypto import RsaKey, SymmetricKey, pack


def without(job, field):
    return {name: value for name, value in job.items() if name != field}


FORGERIES = {
    "is not signed by the master's key": lambda mock: mock.job("bad", by=RsaKey()),
    "is not signed;": lambda mock: without(mock.job("bad"), "sig"),
    "is not encrypted": lambda mock: {**mock.job("bad"), "enc": "clear"},
    "names an unknown signing algorithm": lambda mock: {**mock.job("bad"), "sig_algo": "none"},
    "is malformed": lambda mock: b"\x91" * 1_000_000,
}


@pytest.mark.parametrize("reason", FORGERIES)
def test_a_forged_publish_is_dropped_and_logged_once(mock, join, reason):
    agent = join()
    for _ in range(3):
        mock.publish(FORGERIES[reason](mock))
    mock.settle()
    assert mock.returns("bad") == []
    assert agent.log.count(f"Dropped a publish that {reason}") == 1


def test_unsigned_publishes_can_be_allowed(mock, join):
    join(sign_pub_messages=False)
    mock.publish(without(mock.job("unsigned"), "sig"))
    assert mock.wait_for_return("unsigned")["return"] is True


def test_a_forged_publish_under_a_strange_key_causes_no_sign_in(mock, join):
    join()
    sign_ins = len(mock.sign_ins)
    mock.publish({**mock.job("bad"), "load": SymmetricKey().seal({})})
    mock.settle()
    assert len(mock.sign_ins) == sign_ins


def test_a_replay_is_refused_also_after_a_new_sign_in_and_a_crash(mock, join, make_relay):
    relay = make_relay(mock.publish_port)
    agent = join(publish_port=relay.port)
    job = mock.job("once")
    mock.publish(job)
    # Enough that its job id is forgotten, and only the serial tells.
    for number in range(300):
        mock.publish(mock.job(f"other-{number}", tgt="another"))
    mock.publish(job)
    mock.settle()

    relay.cut()
    mock.wait_for_subscriptions(2)
    mock.publish(job)
    mock.settle()

    agent.kill()
    agent.start()
    mock.wait_for_subscriptions(3)
    mock.publish(job)
    mock.settle()
    assert len(mock.returns("once")) == 1


def test_a_replay_without_a_serial_is_refused_by_its_job_id(mock, join):
    join()
    job = mock.job("clustered", serial=None)
    mock.publish(job)
    mock.publish(job)
    mock.settle()
    assert len(mock.returns("clustered")) == 1


def test_a_job_that_was_overtaken_still_runs(mock, join):
    join()
    first, second = mock.job("first"), mock.job("second")
    mock.publish(second)
    mock.publish(first)
    assert mock.wait_for_return("first")["return"] is True


def test_a_new_key_costs_one_sign_in_and_no_job(mock, join):
    join()
    stale, sign_ins = mock.job("stale"), len(mock.sign_ins)
    mock.publish_key = SymmetricKey()
    for serial in range(1, 21):
        mock.publish(mock.job(f"new-{serial}", serial=serial))
    for serial in range(1, 21):
        mock.wait_for_return(f"new-{serial}")
    assert len(mock.sign_ins) == sign_ins + 1

    # Replays from under the old key are signed, so each one could ask for a sign-in.
    for _ in range(200):
        mock.publish(stale)
    mock.publish(mock.job("last", serial=21))
    mock.wait_for_return("last")
    assert mock.returns("stale") == []
    assert len(mock.sign_ins) <= sign_ins + 6


def test_a_burst_larger_than_the_backlog_loses_nothing(mock, join):
    join()
    for number in range(120):
        mock.publish(mock.job(f"burst-{number}", ballast="x" * 50_000))
    wait_for(lambda: len(mock.loads("_return")) > 120, "every return")
    assert [len(mock.returns(f"burst-{number}")) for number in range(120)] == [1] * 120


def test_a_job_id_is_never_used_as_a_path(mock, join, tmp_path):
    agent = join(cache_jobs=True)
    jids = [f"{tmp_path}/absolute", f"{'../' * 12}{tmp_path}/relative", "../escaped", "a\0b", ".."]
    for jid in jids:
        mock.publish(mock.job(jid, fun="test.echo", arg=["hello"]))
    assert [mock.wait_for_return(jid)["return"] for jid in jids] == ["hello"] * len(jids)
    assert list(tmp_path.iterdir()) == []
    assert list(agent.root.rglob("escaped")) == []


def test_no_secret_reaches_the_most_detailed_log(mock, join):
    mock.pillar = {"password": "correct-horse"}
    agent = join(log_level="all", log_level_logfile="all")
    mock.publish(pack({"enc": "aes", "load": "x"}))
    assert (
        mock.run("pillar.get", "password", {"unmask": True, "__kwarg__": True}) == "correct-horse"
    )
    agent.stop()

    token = mock.loads("_return")[0]["tok"]
    keys = [mock.publish_key.text, mock.session_key.text]
    secrets = ["correct-horse", *(key.decode() for key in keys)]
    secrets += (agent.pki_dir / "minion.pem").read_text().splitlines()[1:-2]
    for raw in [token, *map(base64.b64decode, keys)]:
        secrets += [raw[:12].hex(), str(list(raw[:8]))[1:-1], repr(raw[:12])[2:-1]]
    assert "Signing in at" in agent.log
    logs = agent.log + "".join(f.read_text() for f in agent.root.glob("var/log/salt/*"))
    assert [secret for secret in secrets if secret in logs] == []

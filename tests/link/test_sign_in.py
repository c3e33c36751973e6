"""Keys, and masters that must not be believed."""

import stat

import psutil
import pytest

from harness import free_port, wait_for
from link.mock_master import SILENCE
from link.salt_crypto import RsaKey


def wait_for_sign_ins(mock, more):
    goal = len(mock.sign_ins) + more
    wait_for(lambda: len(mock.sign_ins) >= goal, f"{more} more sign-ins", interval=0.02)


def pending(mock):
    return lambda load: mock.signed({"ret": True, "nonce": load["nonce"]})


def accept_with(mock, **changes):
    """Answers with an acceptance in which some fields differ, or are left out if None."""

    def reply(load):
        fields = {**mock.acceptance(load), **changes}
        return mock.signed({name: value for name, value in fields.items() if value is not None})

    return reply


FAULTS = {
    "wrong nonce": lambda mock: accept_with(mock, nonce="0" * 32),
    "did not echo the sign-in token": lambda mock: accept_with(mock, token=None),
    "signature on the publish key": lambda mock: accept_with(mock, sig=mock.key.sign_x931(b"x")),
    "too old for protocol version 3": lambda mock: accept_with(mock, session=None),
    "is not signed": lambda mock: lambda load: mock.signed(mock.acceptance(load), by=RsaKey()),
    "could not handle": lambda mock: lambda load: "bad load",
    "rejected": lambda mock: lambda load: mock.signed({"ret": False, "nonce": load["nonce"]}),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_bad_sign_in_is_named_once_and_outlasted(mock, make_agent, reason):
    honest, mock.on_sign_in = mock.on_sign_in, FAULTS[reason](mock)
    agent = make_agent()
    (agent.pki_dir / "minion_master.pub").write_text(mock.key.public_pem)
    keys = {file: file.read_bytes() for file in agent.pki_dir.iterdir()}
    agent.start()
    wait_for_sign_ins(mock, 4)
    assert (mock.subscriptions, mock.requests) == ([], [])
    assert agent.log.count(reason) == 1

    mock.on_sign_in = honest
    mock.wait_for_subscriptions(1)
    assert mock.run("test.ping") is True
    assert {file: file.read_bytes() for file in agent.pki_dir.iterdir()} == keys
    assert {load["version"] for load in mock.sign_ins} == {3}


def test_the_first_key_is_pinned_and_another_refused(mock, join):
    agent = join()
    pin = agent.pki_dir / "minion_master.pub"
    assert pin.read_text() == (first := mock.key.public_pem)
    agent.stop()

    mock.key = RsaKey()
    agent.start()
    agent.wait_for_log("key has changed.*remove .*minion_master.pub")
    assert (pin.read_text(), len(mock.subscriptions)) == (first, 1)

    pin.unlink()
    mock.wait_for_subscriptions(2)
    assert pin.read_text() == mock.key.public_pem


def test_a_key_that_fails_master_finger_is_not_saved(mock, make_agent):
    agent = make_agent(master_finger=":".join(["ab"] * 32)).start()
    agent.wait_for_log("does not match master_finger")
    assert not (agent.pki_dir / "minion_master.pub").exists()
    assert mock.subscriptions == []


def test_new_keys_are_private_and_of_the_configured_size(mock, join):
    agent = join(key="none", keysize=3072)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in agent.pki_dir.iterdir()}
    assert modes == {"minion.pem": 0o400, "minion.pub": 0o644, "minion_master.pub": 0o644}
    assert stat.S_IMODE(agent.pki_dir.stat().st_mode) == 0o700
    assert len(mock.loads("_return")[0]["tok"]) == 3072 // 8


def test_an_empty_private_key_stops_the_agent_with_one_message(mock, make_agent):
    agent = make_agent(key="none")
    agent.config.write("pki/minion/minion.pem", "")
    assert agent.start().process.wait() != 0
    assert agent.log.count("minion.pem is empty") == 1
    assert ((agent.pki_dir / "minion.pem").read_text(), mock.sign_ins) == ("", [])


def test_a_long_wait_for_acceptance_leaves_nothing_behind(mock, make_agent):
    mock.on_sign_in = pending(mock)
    agent = make_agent(master="localhost").start()
    process, samples = psutil.Process(agent.pid), []

    # Measured while the agent waits for the reply, so always at the same point.
    def measure(load):
        memory = process.memory_info()
        samples.append((process.num_fds(), process.num_threads(), memory.rss - memory.shared))
        return pending(mock)(load)

    wait_for_sign_ins(mock, 10)
    mock.on_sign_in, log = measure, agent.log
    wait_for(lambda: len(samples) >= 70, "70 more sign-ins")
    descriptors, threads, memory = zip(*samples, strict=True)
    assert min(descriptors[-10:]) <= max(descriptors[:10])
    assert min(threads[-10:]) <= max(threads[:10])
    assert min(memory[-10:]) <= max(memory[:10]) + 64 * 1024
    assert agent.log == log
    assert log.count("key is pending") == 1


def test_autosign_grains_are_offered(mock, join):
    join(autosign_grains=["site"], grains={"site": "north", "other": 1})
    assert mock.sign_ins[-1]["autosign_grains"] == {"site": "north"}


def test_a_call_says_that_its_key_is_pending(mock, make_agent):
    mock.on_sign_in = pending(mock)
    result = make_agent().call("pillar.items")
    assert result.returncode != 0
    assert "key is pending" in result.stderr


def test_a_call_tries_a_silent_master_auth_tries_times(mock, make_agent):
    mock.on_sign_in = lambda load: SILENCE
    result = make_agent(auth_timeout=1, auth_tries=2).call("test.ping")
    assert "no reply in 1 s" in result.stderr
    wait_for(lambda: len(mock.sign_ins) == 2, "two sign-ins")


def test_a_call_gives_up_on_an_absent_master(make_agent):
    result = make_agent(master_port=(port := free_port()), auth_tries=2).call("pillar.items")
    assert result.returncode != 0
    assert f"127.0.0.1:{port}: cannot connect" in result.stderr

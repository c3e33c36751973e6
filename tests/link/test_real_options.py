"""Restarts, new keys and the optional protocol settings, on a master of each series."""

import shutil

import pytest

from harness import SERIES, KeyPair, Master

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=SERIES)
def strict_master(request):
    """Filters publishes, signs its key, and requires signed returns."""
    with Master(
        request.param,
        zmq_filtering=True,
        master_sign_pubkey=True,
        require_minion_sign_messages=True,
        drop_messages_signature_fail=True,
        signing_algorithm="PKCS1v15-SHA1",
        loop_interval=1,
    ) as master:
        yield master.start()


@pytest.fixture
def make_signer(strict_master, make_minion):
    return lambda **options: make_minion(strict_master, minion_sign_messages=True, **options)


def test_signed_returns_are_kept_and_unsigned_ones_reported(make_signer):
    minion = make_signer().start()
    value = ["é" * 40, b"\xff\x00", 1.5, -200, 1 << 40, None, {"k": "x" * 70_000}]
    assert minion.run("test.arg", value)["args"] == [value]

    minion.stop()
    minion.configure(minion_sign_messages=False)
    since = minion.master.events.mark()
    minion.start(wait=False).master.events.wait(f"salt/minion/{minion.id}/start", since)
    minion.publish("test.ping")
    minion.wait_for_log("may require minion_sign_messages")


def test_filtered_jobs_run_once_whichever_way_the_minion_subscribes(strict_master, make_signer):
    minions = [make_signer(zmq_filtering=filtering).start() for filtering in [True, False]]
    ids = [minion.id for minion in minions]
    by_topic = strict_master.publish(ids, "test.ping", tgt_type="list")
    broadcast = strict_master.publish(" or ".join(ids), "test.ping", tgt_type="compound")
    for minion in minions:
        assert [job.wait(minion.id).value for job in [by_topic, broadcast]] == [True, True]
        minion.run("test.ping")
        assert "Dropped" not in minion.log
    assert len(by_topic.returns()) == len(broadcast.returns()) == 2


def test_only_a_signed_master_key_replaces_the_pinned_one(strict_master, make_signer):
    old = KeyPair.generate().public
    files = {f"pki/minion/{name}.pub": old for name in ["minion_master", "fleet"]}
    minion = make_signer(verify_master_pubkey_sign=True, master_sign_key_name="fleet", files=files)
    pin = minion.pki_dir / "minion_master.pub"
    minion.start(wait=False).wait_for_log("signature on its key is not by")
    assert pin.read_text() == old

    shutil.copy(strict_master.pki_dir / "master_sign.pub", minion.pki_dir / "fleet.pub")
    minion.wait_until_answers()
    assert pin.read_text().strip() == (strict_master.pki_dir / "master.pub").read_text().strip()


def test_the_job_that_reveals_a_new_publish_key_runs(strict_master, make_signer):
    minion = make_signer().start()
    since = strict_master.events.mark()
    strict_master.preseed("retired", KeyPair.generate().public)
    strict_master.delete("retired")
    strict_master.events.wait("key", since, lambda data: "rotate_aes_key" in data)
    since = strict_master.events.mark()
    assert minion.run("test.echo", "revealing") == "revealing"
    assert strict_master.events.wait("salt/auth", since).data["id"] == minion.id


def test_it_rejoins_a_restarted_master(strict_master, make_signer):
    minion = make_signer().start()
    strict_master.stop()
    minion.wait_for_log("Lost the master")
    strict_master.start()
    minion.wait_until_answers()
    assert minion.run("test.echo", "again") == "again"

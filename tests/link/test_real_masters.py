"""The link to unmodified masters with default settings."""

import json
import time

import pytest

from harness import SERIES, StockMinion


def test_it_waits_while_pending_and_joins_once_accepted(each_master, make_minion):
    minion = make_minion(each_master, key="none", pillar={"rate": 3}).start(wait=False)
    minion.wait_for_log(f"pending.*salt-key -a {minion.id}")
    since = each_master.events.mark()
    each_master.accept(minion.id)
    each_master.events.wait(f"salt/minion/{minion.id}/start", since)
    assert minion.run("test.ping") is True
    assert minion.run("pillar.get", "rate", unmask=True) == 3


def test_it_shares_its_keys_with_the_stock_minion(each_master, make_minion, cleanup):
    stock = cleanup.enter_context(StockMinion(each_master, key="none")).start(wait=False)
    each_master.accept(stock.id)
    stock.wait_until_answers()
    stock.kill()
    keys = {file.name: file.read_text() for file in stock.pki_dir.iterdir()}
    files = {f"pki/minion/{name}": text for name, text in keys.items()}
    minion = make_minion(each_master, id=stock.id, key="none", files=files).start()
    assert minion.run("test.ping") is True
    assert {file.name: file.read_text() for file in minion.pki_dir.iterdir()} == keys


def test_master_finger_takes_what_salt_key_prints(each_master, make_minion):
    printed = json.loads(each_master.cli("salt-key", "--finger-all", "--out=json").stdout)
    minion = make_minion(each_master, master_finger=printed["local"]["master.pub"]).start()
    assert minion.run("test.ping") is True


def test_the_sha224_algorithms(each_master, make_minion):
    algorithms = {"encryption_algorithm": "OAEP-SHA224", "signing_algorithm": "PKCS1v15-SHA224"}
    minion = make_minion(each_master, pillar={"rate": 3}, **algorithms).start()
    minion.restart()
    assert minion.run("pillar.get", "rate", unmask=True) == 3


def test_a_key_that_another_minion_holds_is_reported(master, make_minion):
    holder = make_minion(master)
    minion = make_minion(master, id=holder.id, key="none").start(wait=False)
    minion.wait_for_log(f"holds another key for {holder.id}")
    assert minion.running


@pytest.mark.slow
def test_heartbeats_keep_an_idle_connection(shared_master, make_minion):
    # Without heartbeats of its own, a minion lasts only by answering the master's.
    minions = [
        make_minion(shared_master(version), log_level="info", **options).start()
        for version in SERIES
        for options in [{}, {"heartbeat_interval": 0}]
    ]
    # Masters drop a mute peer after 40 seconds, and Pinch a silent master after 30.
    time.sleep(45)
    for minion in minions:
        assert minion.run("test.ping") is True
        assert minion.log.count("Joined the master") == 1

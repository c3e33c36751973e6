"""`pinch call`, killed as it begins a seeded choice among its changes to files.

Each round starts from what the last one left, and has new content to write.
"""

import hashlib
import itertools
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import msgpack
import pytest
import yaml
from cryptography.hazmat.primitives import serialization

from edge.support import cachedir
from harness import pinch_command
from harness.process import run_to_end

ROUNDS = int(os.environ.get("PINCH_TEST_KILLS", "100"))
LOCAL = """
{% set n = pillar.n %}
OUT/managed:
  file.managed: [contents: "{{ (n ~ ',') * 30000 }}", mode: 640, backup: minion]
OUT/edited:
  file.replace: [pattern: '^n=\\d+$', repl: n={{ n }}, backup: False]
OUT/data.json:
  file.serialize: [dataset: {n: {{ n }}}, serializer: json]
grain:
  module.run: [grains.setval: [n, {{ n }}]]
job:
  schedule.present: [function: test.ping, days: {{ n }}]
load:
  beacon.present: [beacon_module: memusage, percent: {{ n }}, save: True]
"""


@pytest.fixture(scope="module")
def killer(tmp_path_factory):
    built = tmp_path_factory.mktemp("killer") / "kill_at"
    subprocess.run(["cc", "-o", built, Path(__file__).with_name("kill_at.c")], check=True)
    return built


def rounds(killer, minion, share, prepare):
    """Yields the number of each round after its kill. `prepare` gives its command's words."""

    def run(number, fatal):
        command = [*pinch_command(), "call", "-c", minion.config.path, *prepare(number)]
        done = run_to_end([killer, str(fatal), *command])
        return done.returncode == 9, int(done.stderr.splitlines()[-1])

    chance, numbers = random.Random(share), itertools.count(1)
    for _ in range(2):
        _, changes = run(number := next(numbers), 0)
        yield number
    for _ in range(ROUNDS * share // 100):
        was_killed = False
        while not was_killed:
            was_killed, _ = run(number := next(numbers), chance.randint(1, changes))
            yield number


class History:
    """Each thing is as it was, or as this round would have it."""

    def __init__(self):
        self.last, self.changed = {}, set()

    def check(self, number, **seen):
        for name, value in seen.items():
            assert value in (number, self.last.get(name)), f"{name} in round {number}"
            self.changed.add((name, value == number))
        self.last |= seen


def unsealed(path, header):
    content = path.read_bytes().removeprefix(header)
    assert content[:32] == hashlib.sha256(content[32:]).digest()
    return msgpack.unpackb(content[32:], strict_map_key=False, use_list=False)


def test_managed_files_grains_and_saved_settings(make_minion, killer, tmp_path):
    minion, history = make_minion(cache_jobs=True), History()
    minion.file_roots.write("killed.sls", LOCAL.replace("OUT", str(tmp_path)))
    (tmp_path / "edited").write_text("first\nn=0\nlast\n")

    def words(number):
        return ["state.apply", "killed", f"pillar={{n: {number}}}"]

    def saved(name):
        return yaml.safe_load((minion.config.path / name).read_text())

    for number in rounds(killer, minion, 70, words):
        *managed, end = (tmp_path / "managed").read_text().split(",")
        assert (len(managed), len(set(managed)), end) == (30_000, 1, "\n")
        assert (tmp_path / "managed").stat().st_mode & 0o777 == 0o640
        first, edited, last = (tmp_path / "edited").read_text().split()
        assert (first, last) == ("first", "last")
        history.check(
            number,
            managed=int(managed[0]),
            edited=int(edited.removeprefix("n=")),
            serialized=json.loads((tmp_path / "data.json").read_text())["n"],
            grain=saved("grains")["n"],
            schedule=saved("minion.d/_schedule.conf")["schedule"]["job"]["days"],
            beacons=saved("minion.d/beacons.conf")["beacons"]["load"][1]["percent"],
        )
        for record in cachedir(minion).glob("minion_jobs/*/return.p"):
            assert msgpack.unpackb(record.read_bytes())["retcode"] == 0
            shutil.rmtree(record.parent)
    assert len(history.changed) == 2 * len(history.last), "each was seen both old and new"


def test_the_outbox(make_minion, killer):
    minion = make_minion(file_client="remote", offline_states=True, auth_tries=1)
    minion.configure(outbox_max_bytes=1500)
    outbox = cachedir(minion) / "pinch/outbox"
    for _ in rounds(killer, minion, 10, lambda number: ["state.running", f"concurrent={number}"]):
        entries = [unsealed(entry, b"pinch outbox 1\n") for entry in sorted(outbox.glob("0*"))]
        numbers = [int(entry["Return"]["fun_args"][0].split("=")[1]) for entry in entries]
        assert numbers == sorted(set(numbers))
        assert numbers
        assert all(int(count.read_text()) > 0 for count in outbox.glob("dropped"))


def test_the_file_cache_and_the_offline_copy(make_minion, master, killer, tmp_path):
    minion, history = make_minion(master, offline_states=True), History()
    states = {f"{tmp_path}/file": {"file.managed": [{"source": "salt://killed.txt"}]}}
    master.file_roots.write("killed.sls", states)
    top = master.file_roots.write("top.sls", {"base": {minion.id: ["killed"]}})

    def words(number):
        os.utime(master.file_roots.write("killed.txt", f"{number}\n" * 200_000), (number, number))
        return ["--no-return-event", "state.apply"]

    def number_in(path):
        lines = path.read_text().split()
        assert (len(lines), len(set(lines))) == (200_000, 1)
        return int(lines[0])

    copy = cachedir(minion) / "pinch/offline/plain"
    for number in rounds(killer, minion, 15, words):
        _, answers = unsealed(copy / "highstate", b"pinch offline highstate 1\n")
        (described,) = (answer for question, answer in answers.items() if "killed.txt" in question)
        history.check(
            number,
            managed=number_in(tmp_path / "file"),
            cached=number_in(cachedir(minion) / "files/base/killed.txt"),
            kept=number_in(copy / "files" / described[0]["hsum"]),
        )
    top.unlink()


def test_keys_and_the_pillar_cache(make_minion, make_master, killer):
    master = make_master(open_mode=True).start()
    minion = make_minion(master, key="none", keysize=1024, minion_pillar_cache=True)
    history = History()

    def words(number):
        shutil.rmtree(minion.pki_dir, ignore_errors=True)
        master.set_pillar(minion.id, {"n": number})
        return ["--no-return-event", "pillar.get", "n"]

    for number in rounds(killer, minion, 5, words):
        for public in minion.pki_dir.glob("*.pub"):
            serialization.load_pem_public_key(public.read_bytes())
        for private in minion.pki_dir.glob("*.pem"):
            serialization.load_pem_private_key(private.read_bytes(), None)
        pillar = yaml.safe_load((cachedir(minion) / "pillar/cache.sls").read_text())
        history.check(number, pillar=pillar["n"])
        assert minion.call("test.ping").returncode == 0

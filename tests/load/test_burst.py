"""Many jobs at once, in a real cgroup of 32 MiB and half a CPU."""

import os

import msgpack
import pytest

from agent.support import ask, blocked_on, mapped, usage, wait_for_jobs
from harness import Cgroup, wait_for

JOBS = int(os.environ.get("PINCH_TEST_BURST", "200"))


@pytest.fixture
def cgroup(cleanup):
    cgroup = cleanup.enter_context(Cgroup())
    cgroup.limit_cpus(0.5)
    cgroup.limit_memory(32)
    return cgroup


def at_rest(minion):
    """Connections for requests linger for a while."""

    def is_resting():
        return not mapped(minion) and len(minion.process.family()[0].net_connections("tcp")) == 1

    wait_for(is_resting, "modules and connections to go")
    wait_for(lambda: usage(minion)["threads"] == 2, "the workers to end")
    return usage(minion)


def test_a_burst_and_a_state_run_fit_and_leave_nothing(cgroup, make_minion, master, tmp_path):
    minion = make_minion(master, wrapper=cgroup.wrapper, module_idle_timeout=1).start()
    limits = {"jobs": 2, "jobs_from": "cgroup", "memory_bytes": 32 << 20, "memory_from": "cgroup"}
    assert minion.run("pinch.status")["limits"] == limits
    minion.run("cmd.run", "true")
    idle = at_rest(minion)

    # Every job waits at once, which takes the most memory.
    since, log = master.events.mark(), tmp_path / "log"
    calls = [("cmd.run", [blocked_on(tmp_path / "gate")])] * 2
    calls += [("cmd.run", [f"echo {number} | tee -a {log}"]) for number in range(JOBS)]
    jids = master.publish_many(minion.id, calls)
    wait_for_jobs(minion, running=2, waiting=JOBS)
    assert usage(minion)["anonymous_kib"] - idle["anonymous_kib"] < 512 + JOBS
    assert minion.run("saltutil.find_job", jids[-1])["queued"] is True
    assert [job["jid"] for job in minion.run("saltutil.running")][: len(jids)] == jids
    (tmp_path / "gate").touch()

    returns = master.events.await_returns(jids[2:], since)
    assert {each.jid: each.value for each in returns} == {
        jid: str(number) for number, jid in enumerate(jids[2:])
    }
    assert sorted(map(int, log.read_text().split())) == list(range(JOBS))
    after = at_rest(minion)
    assert after["descriptors"] <= idle["descriptors"]
    wait_for(
        lambda: usage(minion)["anonymous_kib"] < idle["anonymous_kib"] * 1.1 + 128,
        f"the memory to return to {idle}, from {after}",
    )

    managed = [{"source": "salt://hundred.j2"}, {"template": "jinja"}]
    states = {f"{tmp_path}/file{n}": [*managed, {"context": {"n": n}}] for n in range(100)}
    master.file_roots.write(
        "hundred.sls", {name: {"file.managed": states[name]} for name in states}
    )
    master.file_roots.write("hundred.j2", "{{ n }} on {{ grains.id }}")
    assert len(minion.run("state.apply", "hundred")) == 100
    assert (tmp_path / "file99").read_text() == f"99 on {minion.id}"

    # The master would trim so long a return on its bus.
    minion.configure(cache_jobs=True)
    minion.restart()
    noisy = minion.job("cmd.run_all", "yes | head -c 99M | tee /dev/stderr")
    record = minion.root / f"var/cache/salt/minion/minion_jobs/{noisy.jid}/return.p"
    outputs = msgpack.unpackb(record.read_bytes())["return"]
    assert all("[output cut at 1048576 bytes" in outputs[name] for name in ("stdout", "stderr"))
    assert "did not stop cleanly" not in minion.log


def test_limits_follow_the_cgroup_unless_they_are_set(cgroup, make_minion, master, tmp_path):
    minion = make_minion(master, wrapper=cgroup.wrapper).start()
    cgroup.limit_cpus(0.25)
    assert ask(minion, "status")["limits"]["jobs"] == 1
    minion.run("test.sleep", 0.3)
    master.publish_many(minion.id, [("cmd.run", [blocked_on(tmp_path / "gate")])] * 5)
    wait_for_jobs(minion, running=1, waiting=4)

    cgroup.limit_cpus(1)
    wait_for_jobs(minion, running=3, waiting=2)
    assert ask(minion, "status")["limits"]["jobs_from"] == "memory_budget"
    cgroup.limit_memory(256)
    wait_for_jobs(minion, running=4, waiting=1)
    (tmp_path / "gate").touch()

    minion.configure(process_count_max=7, memory_budget="100 MiB")
    minion.restart()
    limits = {"jobs": 7, "jobs_from": "config", "memory_bytes": 100 << 20, "memory_from": "config"}
    assert ask(minion, "status")["limits"] == limits

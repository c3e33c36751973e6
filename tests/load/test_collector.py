"""The bounds on what Pinch stores, and the timer that keeps them."""

import fcntl
import os
import tempfile
import time
from pathlib import Path

import msgpack
import pytest

from agent.support import ask, blocked_on, call, wait_until_listening
from harness import PROJECT, wait_for

DAY = 86_400


def cachedir(minion):
    return minion.root / "var/cache/salt/minion"


def plant(path, size=1, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    # Under another name until it has its age, or a pass might take it for new.
    with tempfile.NamedTemporaryFile(delete=False) as new:
        new.write(b"x" * size)
    os.utime(new.name, (time.time() - age,) * 2)
    return Path(new.name).rename(path)


def wait_until_gone(*paths):
    wait_for(lambda: not any(path.exists() for path in paths), f"{paths} to be collected")


def test_the_timer_keeps_every_store_within_its_bound(make_minion):
    sizes = {"file_cache_max_bytes": "2K", "file_backup_max_bytes": 1000, "outbox_max_bytes": 1000}
    minion = make_minion(gc_interval=0.1, keep_jobs_seconds=600, log_rotate_max_bytes=999, **sizes)
    wait_until_listening(minion.start())
    cache, log = cachedir(minion), minion.root / "var/log/salt/minion"
    stays = [
        plant(cache / "minion_jobs/2/return.p", age=500),
        plant(cache / "files/base/new", 1000),
        plant(cache / "extrn_files/base/host/newer", 1000),
        plant(cache / "file_backup/etc/new", 600),
        plant(cache / "pinch/outbox/00000000000000000002", 600),
        plant(cache / "pinch/outbox/aside/recent", age=20 * DAY),
        plant(minion.pki_dir / ".pinch-tmp-young", age=DAY / 2),
        plant(minion.pki_dir / "not-ours", age=9 * DAY),
    ]
    modules = plant(minion.root / "modules/0ld/exec/test.so").parents[2]
    goes = [
        plant(cache / "minion_jobs/1/return.p", age=700).parent,
        plant(cache / "files/base/deep/old", 1000, age=60).parent,
        plant(cache / "file_backup/etc/old", 600, age=60),
        plant(cache / "pinch/outbox/00000000000000000001", 600),
        plant(cache / "pinch/outbox/aside/ancient", age=40 * DAY),
        modules.rename(cache / "pinch/modules") / "0ld",
        plant(minion.pki_dir / ".pinch-tmp-stale", age=2 * DAY),
    ]
    wait_until_gone(*goes)
    plant(log, 5000)
    copy = log.with_name("minion.1")
    wait_for(lambda: copy.exists() and copy.read_text() == "x" * 999, "the log to be cut")
    assert [path for path in stays if not path.exists()] == []

    limits = (PROJECT / "docs/limits.md").read_text()
    assert [store for store in ask(minion, "gc") if f"`{store}`" not in limits] == []


def test_one_pass_follows_start_up_and_others_can_be_forced(make_minion):
    minion = make_minion()
    record = cachedir(minion) / "minion_jobs/1/return.p"
    for force in (lambda: ask(minion, "gc"), lambda: call(minion, "pinch.gc")):
        plant(record, 70, age=2 * DAY)
        assert force()["job_records"] == {"removed_files": 1, "removed_bytes": 70, "kept_bytes": 0}
    plant(record, age=2 * DAY)
    minion.start()
    wait_until_gone(record)


def test_a_clock_that_jumps_a_year_on_makes_nothing_old(make_minion, clock):
    minion = make_minion(env=clock.env, keep_jobs_seconds=600, gc_interval=0.1)
    record = plant(cachedir(minion) / "minion_jobs/1/return.p", age=60)
    wait_until_listening(minion.start())
    wait_until_gone(plant(cachedir(minion) / "minion_jobs/2/return.p", age=700))
    clock.file.write_text(str(365 * DAY))
    wait_until_gone(plant(cachedir(minion) / "minion_jobs/3/return.p", age=700))
    assert record.exists()


def test_modules_that_another_build_is_running_stay(make_minion):
    minion = make_minion()
    module = plant(cachedir(minion) / "pinch/modules/0ther/exec/test.so")
    folder = os.open(module.parent.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_SH)
    assert ask(minion, "gc")["old_modules"]["removed_files"] == 0
    os.close(folder)
    assert ask(minion, "gc")["old_modules"]["removed_files"] == 1


@pytest.mark.parametrize("through", ["master", "pinch call"])
def test_a_cached_file_stays_while_a_job_uses_it(make_minion, master, tmp_path, through):
    minion = make_minion(master, gc_interval=0.1, file_cache_max_bytes=0).start()
    cached, marker = cachedir(minion) / "files/base/used.txt", cachedir(minion) / "files/marker"
    master.file_roots.write("used.txt", "content")
    # The marker goes, which shows that a pass has been made.
    check = f"echo x >{marker}; while [ -e {marker} ]; do sleep 0.1; done; cat {cached}"
    states = {
        f"{tmp_path}/copy": {"file.managed": [{"source": "salt://used.txt"}]},
        "check": {"cmd.run": [{"name": check}]},
    }
    master.file_roots.write("uses.sls", states)
    run = minion.run if through == "master" else lambda *words: call(minion, *words)
    changes = [state["changes"] for state in run("state.apply", "uses").values()]
    assert [each["stdout"] for each in changes if "stdout" in each] == ["content"]
    wait_until_gone(cached)


def test_a_temporary_file_that_a_crash_left_anywhere_goes(make_minion, master, tmp_path):
    minion = make_minion(master, gc_interval=0.1).start()
    check = {"check_cmd": f"sh -c 'touch {tmp_path}/in; {blocked_on(tmp_path / 'gate')}'"}
    minion.publish(
        "state.single",
        "file.managed",
        f"{tmp_path}/x",
        contents="x",
        tmp_dir=str(tmp_path),
        **check,
    )
    wait_for((tmp_path / "in").exists, "the check to run")
    (stray,) = tmp_path.glob(".pinch-tmp-*")
    os.utime(stray, (time.time() - 2 * DAY,) * 2)
    assert ask(minion, "gc")["temporary_files"]["removed_files"] == 0
    minion.kill()
    minion.start()
    wait_until_gone(stray, cachedir(minion) / "pinch/staging")
    assert (tmp_path / "in").exists()


def test_job_records_are_salts_and_caches_can_be_cleared(make_minion, master, tmp_path):
    minion = make_minion(master, cache_jobs=True, backup_mode="minion").start()
    answer = minion.job("test.echo", "kept")
    record = cachedir(minion) / "minion_jobs" / answer.jid / "return.p"
    assert msgpack.unpackb(record.read_bytes())["return"] == "kept"
    assert minion.run("saltutil.find_cached_job", answer.jid)["fun_args"] == ["kept"]
    assert minion.run("saltutil.clear_job_cache") is True
    assert record.exists()
    assert minion.run("saltutil.clear_job_cache", hours=0) is True
    assert f"{record.parent} not found" in minion.run("saltutil.find_cached_job", answer.jid)

    master.file_roots.write("cleared.txt", "new")
    (tmp_path / "managed").write_text("old")
    minion.run("state.single", "file.managed", f"{tmp_path}/managed", source="salt://cleared.txt")
    minion.run("cp.cache_file", f"{tmp_path}/managed")
    stores = {"files", "file_backup", "minion_jobs"}
    assert {path.name for path in cachedir(minion).iterdir()} - {"pinch"} == stores
    assert minion.run("saltutil.clear_cache") is True
    assert not [*cachedir(minion).glob("file*/*")]


def test_the_log_rotates_as_it_is_written(make_minion):
    minion = make_minion(log_rotate_max_bytes="1K", log_rotate_backup_count=2)
    noise = "{% for n in range(99) %}{% do salt.log.error(n) %}{% endfor %}"
    minion.file_roots.write("noisy.sls", noise + "quiet: test.nop")
    call(minion, "state.apply", "noisy")
    logs = sorted((minion.root / "var/log/salt").iterdir())
    assert [path.name for path in logs] == ["minion", "minion.1", "minion.2"]
    assert max(path.stat().st_size for path in logs) <= 1024
    assert logs[0].read_text().endswith(" 98\n")


def test_idling_pings_and_an_unchanged_run_write_nothing(make_minion, master, tmp_path, cleanup):
    # The timers of an idle hour, made to fire many times.
    minion = make_minion(master, gc_interval=0.1, module_idle_timeout=0.1, mine_interval=0.01)
    volatile = cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm"))
    (minion.root / "var").mkdir()
    (minion.root / "var/run").symlink_to(volatile)
    master.file_roots.write("steady.j2", "{{ grains.id }}")
    master.file_roots.write("steady/a", "a")
    states = {
        f"{tmp_path}/file": {
            "file.managed": [{"source": "salt://steady.j2"}, {"template": "jinja"}]
        },
        f"{tmp_path}/tree": {"file.recurse": [{"source": "salt://steady"}]},
        f"{tmp_path}/link": {"file.symlink": [{"target": "file"}]},
        f"{tmp_path}/lines": {"file.append": [{"text": "line"}]},
        "true": {"cmd.run": [{"unless": "true"}]},
    }
    master.file_roots.write("steady.sls", states)
    minion.start().run("state.apply", "steady")
    wait_until_gone(cachedir(minion) / "pinch/staging")

    def changes():
        paths = [minion.root, *minion.root.rglob("*"), tmp_path, *tmp_path.rglob("*")]
        return {path: path.lstat().st_ctime_ns for path in paths}

    before, since = changes(), master.events.mark()
    master.events.await_returns(master.publish_many(minion.id, [("test.ping", [])] * 100), since)
    assert not any(state["changes"] for state in minion.run("state.apply", "steady").values())
    assert not any(store["removed_files"] for store in minion.run("pinch.gc").values())
    assert changes() == before

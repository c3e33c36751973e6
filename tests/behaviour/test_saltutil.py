"""The `saltutil` module. Finding and ending one job is in test_jobs.py."""

import signal

import psutil
import pytest

from harness import wait_for


@pytest.fixture(scope="module")
def own_minion(master, minion_class):
    """A minion whose jobs, grains and pillar these tests may change."""
    with minion_class(master, pillar={"rate": 1}) as minion:
        yield minion.start()


@pytest.fixture
def start_script(own_minion, tmp_path, cleanup):
    """Runs a preamble and then waits, in a job. Gives the job and its shell."""
    cleanup.callback((tmp_path / "over").touch)

    def start(preamble):
        script = f"{preamble}; echo $$ >new; mv new pid; until [ -e over ]; do sleep 0.1; done"
        job = own_minion.publish("cmd.run", script, cwd=str(tmp_path))
        wait_for((tmp_path / "pid").exists, "the script to start")
        return job, psutil.Process(int((tmp_path / "pid").read_text()))

    return start


def wait_until_idle(minion):
    wait_for(lambda: minion.run("saltutil.running") == [], "every job to end")


@pytest.mark.parametrize(
    "call",
    [
        ("saltutil.running",),
        ("saltutil.is_running", "'*'"),
        ("saltutil.find_job", "20200101000000000000"),
        ("saltutil.signal_job", "20200101000000000000", "15"),
        ("saltutil.kill_all_jobs",),
        ("saltutil.refresh_grains",),
    ],
    ids=" ".join,
)
def test_the_same_as_stock_with_no_other_job(oracle, call):
    oracle.same(*call)


@pytest.mark.parametrize(
    ("function", "number"),
    [("saltutil.kill_all_jobs", signal.SIGKILL), ("saltutil.term_all_jobs", signal.SIGTERM)],
)
def test_all_jobs_can_be_listed_and_ended(own_minion, function, number):
    wait_until_idle(own_minion)
    jids = {own_minion.publish("test.sleep", 600).jid for _ in range(2)}

    def sleeping():
        return {job["jid"] for job in own_minion.run("saltutil.is_running", "test.sl*")}

    wait_for(lambda: sleeping() == jids, "both jobs to start")
    assert own_minion.run("saltutil.is_running", "cmd.*") == []
    reports = {report.split(" at pid ")[0] for report in own_minion.run(function)}
    assert reports >= {f"Signal {number} sent to job {jid}" for jid in jids}
    wait_until_idle(own_minion)


def test_a_harmless_signal_reaches_the_command_and_spares_the_job(own_minion, start_script):
    job, _ = start_script("trap 'echo resized; touch over' WINCH")
    report = own_minion.run("saltutil.signal_job", job.jid, int(signal.SIGWINCH))
    assert report.startswith(f"Signal {signal.SIGWINCH} sent to job {job.jid} at pid ")
    assert job.wait().value == "resized"


@pytest.mark.known_difference("Salt leaves it running", fails_on="stock")
def test_a_command_that_ignores_term_job_is_killed(own_minion, start_script):
    job, shell = start_script("trap '' TERM")
    own_minion.run("saltutil.term_job", job.jid)
    wait_for(lambda: not shell.is_running(), "the command to be killed", timeout=15)


def test_refresh_pillar(master, own_minion):
    master.set_pillar(own_minion.id, {"rate": 2})
    assert own_minion.run("pillar.raw", "rate", unmask=True) == 1
    assert own_minion.run("saltutil.refresh_pillar", wait=True) is True
    assert own_minion.run("pillar.raw", "rate", unmask=True) == 2


@pytest.mark.slow
def test_refresh_pillar_gets_past_the_masters_cache(make_master, make_minion):
    master = make_master(pillar_cache=True).start()
    minion = make_minion(master, pillar={"rate": 1}).start()
    assert minion.run("pillar.raw", "rate") == 1
    master.set_pillar(minion.id, {"rate": 2})
    minion.run("saltutil.refresh_pillar", wait=True, clean_cache=False)
    assert minion.run("pillar.raw", "rate") == 1
    minion.run("saltutil.refresh_pillar", wait=True)
    assert minion.run("pillar.raw", "rate") == 2


def test_refresh_grains_also_renews_pillar_unless_told_not_to(master, own_minion):
    def refresh(role, **kwargs):
        own_minion.config.write("grains", {"role": role})
        assert own_minion.run("saltutil.refresh_grains", **kwargs) is True
        wait_for(lambda: own_minion.run("grains.get", "role") == role, "the new grain")

    def in_pillar():
        return own_minion.run("pillar.get", "role", unmask=True)

    master.set_pillar(own_minion.id, "role: {{ grains.role }}")
    refresh("pump")
    wait_for(lambda: in_pillar() == "pump", "pillar to follow")
    refresh("valve", refresh_pillar=False)
    assert in_pillar() == "pump"


@pytest.mark.parametrize("function", ["saltutil.refresh_modules", "saltutil.refresh_matchers"])
def test_the_minion_works_after_a_refresh(own_minion, function):
    assert own_minion.run(function) is True
    assert own_minion.run("test.echo", "still here") == "still here"

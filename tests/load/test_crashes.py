"""What the next start does about a crash."""

import signal

from agent.support import blocked_on, wait_for_jobs
from harness import wait_for


def test_running_and_waiting_jobs_are_returned_as_failed(make_minion, master, tmp_path):
    minion = make_minion(master, process_count_max=1).start()
    finished = minion.job("test.echo", "done")
    command = f"echo run >>{tmp_path}/log; {blocked_on(tmp_path / 'gate')} # hunter2"
    running, waiting = (minion.publish("cmd.run", command) for _ in range(2))
    wait_for((tmp_path / "log").exists, "the first job to run")
    wait_for_jobs(minion, running=1, waiting=1)
    (journal,) = minion.root.glob("var/run/salt/minion/pinch/journal-*")
    assert b"hunter2" not in journal.read_bytes()

    minion.kill()
    minion.start()
    assert f"Jobs running: {running.jid} (cmd.run). Jobs waiting: {waiting.jid} (" in minion.log
    for job, fate in [(running, "running"), (waiting, "waiting")]:
        answer = job.wait()
        assert (answer.retcode, answer.success, answer.load["fun"]) == (1, False, "cmd.run")
        assert f"crashed or was killed while this job was {fate}" in answer.value
    assert (tmp_path / "log").read_text() == "run\n"
    assert len(master.events.matching(f"salt/job/{finished.jid}/ret/*")) == 1

    minion.restart()
    assert minion.log.count("did not stop cleanly") == 1
    assert len(running.returns()) == 1


def test_a_job_that_keeps_crashing_the_agent_is_held_back(make_minion, master, tmp_path):
    def schedule(command):
        job = {"function": "cmd.run", "args": [command], "kwargs": {"python_shell": True}}
        return {"culprit": {**job, "seconds": 3600, "run_on_start": True}}

    since = master.events.mark()
    minion = make_minion(master, schedule=schedule(f"echo run >>{tmp_path}/log; kill -9 $PPID"))
    for _ in range(3):
        assert minion.start(wait=False).process.wait() == -signal.SIGKILL
    minion.start()
    told = master.events.wait(f"pinch/minion/{minion.id}/held_back", since).data["data"]
    assert told == {"name": "culprit", "fun": "cmd.run", "crashes": 3}
    returns = master.events.matching(f"salt/job/*/ret/{minion.id}", since)
    failures = [each.data for each in returns if each.data.get("schedule") == "culprit"]
    # One that was on its way at the next crash is sent again.
    assert len(failures) >= 3
    assert {each["retcode"] for each in failures} == {1}
    assert (tmp_path / "log").read_text() == "run\n" * 3

    minion.kill()
    minion.configure(schedule=schedule(f"touch {tmp_path}/mended"))
    minion.start()
    wait_for((tmp_path / "mended").exists, "the corrected job to run")


def test_so_is_a_start_up_state(make_minion, master):
    master.file_roots.write("fatal.sls", {"kill -9 $PPID": "cmd.run"})
    since = master.events.mark()
    minion = make_minion(master, startup_states="sls", sls_list=["fatal"])
    for _ in range(3):
        assert minion.start(wait=False).process.wait() == -signal.SIGKILL
    minion.start()
    told = master.events.wait(f"pinch/minion/{minion.id}/held_back", since).data["data"]
    assert told["fun"] == "state.sls"

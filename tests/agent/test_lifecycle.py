"""Starting, asking and stopping the agent, and the limits on its jobs."""

import stat
from pathlib import Path

from agent.support import ask, blocked_on, call, usage, wait_for_jobs
from harness import wait_for


def test_status_is_the_same_from_the_device_and_from_the_master(minion):
    local, remote = ask(minion, "status"), minion.run("pinch.status")
    assert local.keys() == remote.keys()
    assert local["pid"] == remote["pid"] == call(minion, "pinch.status")["pid"] == minion.pid
    assert remote["link"]["state"] == "connected"
    assert "exec/pinch" in remote["loaded_modules"]
    assert remote["memory"]["rss_bytes"] > remote["memory"]["anonymous_bytes"] > 0


def test_status_without_an_agent_says_so(make_minion):
    done = make_minion().cli("status")
    assert done.returncode == 1
    assert "no agent is running" in done.stderr


def test_an_idle_agent_is_one_process_of_two_threads(minion):
    minion.run("cmd.run", "sleep 0.2", bg=True)
    wait_for(lambda: usage(minion)["threads"] <= 2, "the workers to end")
    tasks = Path(f"/proc/{minion.pid}/task")

    def children():
        return "".join((task / "children").read_text() for task in tasks.iterdir())

    wait_for(lambda: not children(), "the background program to be reaped")


def test_the_control_socket_is_private_and_admits_one_agent(make_minion):
    minion = make_minion(sock_dir="/run/" + "long/" * 30).start()
    wait_for(lambda: minion.cli("status").returncode == 0, "the agent to listen")
    (socket,) = minion.root.rglob("control")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (socket, socket.parent)] == [0o600, 0o700]
    second = minion.cli("run")
    assert second.returncode == 1
    assert "another agent is already running" in second.stderr

    minion.kill()
    minion.start()
    wait_for(lambda: minion.cli("status").returncode == 0, "a new agent to replace the socket")
    assert minion.stop() == 0
    assert not socket.exists()


def test_sigterm_ends_every_job_with_a_return(make_minion, master, tmp_path):
    minion = make_minion(master, process_count_max=1).start()
    pid_file = tmp_path / "pid"
    running = minion.publish("cmd.run", f"echo $$ > {pid_file}; exec sleep 1000")
    waiting = minion.publish("cmd.run", f"touch {tmp_path}/ran")
    wait_for_jobs(minion, running=1, waiting=1)
    pid = wait_for(lambda: pid_file.exists() and pid_file.read_text().strip(), "the command")
    assert minion.stop() == 0
    assert "killed" in running.wait().value
    assert "the minion is stopping" in waiting.wait().value
    assert not Path(f"/proc/{pid}").exists()
    assert not (tmp_path / "ran").exists()


def test_jobs_wait_in_order_and_urgent_ones_do_not(make_minion, master, tmp_path):
    minion = make_minion(master, process_count_max=1, job_queue_max=2).start()
    order = tmp_path / "order"
    minion.publish("cmd.run", blocked_on(tmp_path / "gate"))
    queued = [minion.publish("cmd.run", f"echo {number} >> {order}") for number in (1, 2)]
    assert "job_queue_max" in minion.job("cmd.run", f"echo 3 >> {order}").value
    assert minion.run("test.ping") is True
    assert minion.run("saltutil.find_job", queued[1].jid)["jid"] == queued[1].jid
    assert [job["fun"] for job in call(minion, "--local", "saltutil.running")][:3] == [
        "cmd.run"
    ] * 3
    (tmp_path / "gate").touch()
    queued[1].wait()
    assert order.read_text() == "1\n2\n"


def test_a_call_refreshes_the_running_agent(make_minion, master):
    minion = make_minion(master).start()
    call(minion, "grains.setval", "role", "pump")
    assert minion.run("grains.get", "role") == "pump"
    assert master.publish("role:pump", "test.ping", tgt_type="grain").wait().value is True


def test_a_blackout_in_pillar_stops_all_but_its_whitelist(make_minion, master):
    pillar = {"minion_blackout": True, "minion_blackout_whitelist": ["test.ping"]}
    minion = make_minion(master, pillar=pillar).start()
    assert "Minion in blackout mode" in minion.job("test.echo", "hi").value
    master.set_pillar(minion.id, {"minion_blackout": False})
    minion.run("saltutil.refresh_pillar", wait=True)
    assert minion.run("test.echo", "hi") == "hi"


def test_broken_static_grains_are_named_and_strand_nothing(make_minion, master):
    minion = make_minion(
        master, files={"grains": "role: pump\n  oops: [\n"}, grains={"a": 1}
    ).start()
    assert f"{minion.config.path}/grains:2" in minion.log
    assert minion.run("grains.get", "a") == 1
    assert "FAILED   static grains" in minion.cli("check").stdout


def test_check_follows_a_minion_from_no_key_to_accepted(make_minion, master):
    minion = make_minion(master, key="none")
    done = minion.cli("check")
    assert (done.returncode, "will be made" in done.stdout) == (0, True)
    assert not minion.pki_dir.exists()

    assert minion.call("test.ping").returncode == 1
    done = minion.cli("check")
    assert (done.returncode, "FAILED   master" in done.stdout) == (1, True)
    master.accept(minion.id)
    done = minion.cli("check")
    assert (done.returncode, "accepts this minion's key" in done.stdout) == (0, True)


def test_check_names_an_absent_master_and_a_broken_file(make_minion):
    minion = make_minion(key="none", file_client="remote")
    done = minion.cli("check")
    assert (done.returncode, "cannot reach 127.0.0.1" in done.stdout) == (1, True)
    minion.config.write("minion.d/bad.conf", "a: 1\nb: [\n")
    done = minion.cli("check")
    assert (done.returncode, "minion.d/bad.conf:" in done.stdout) == (1, True)


def test_a_call_is_returned_to_the_master(make_minion, master):
    minion = make_minion(master, pillar={"rate": 3})
    since = master.events.mark()
    assert call(minion, "pillar.get", "rate", "unmask=True") == 3
    load = master.events.wait(f"salt/job/*/ret/{minion.id}", since).data
    assert (load["fun"], load["return"]) == ("pillar.get", 3)


def test_one_job_id_runs_once_whatever_its_targets(minion, master, tmp_path):
    command = [f"echo ran >> {tmp_path}/log"]
    job = master.publish(minion.id, "cmd.run", command)
    job.wait()
    master.publish([minion.id], "cmd.run", command, tgt_type="list", jid=job.jid)
    minion.run("test.ping")
    wait_for_jobs(minion, running=0, waiting=0)
    assert (tmp_path / "log").read_text() == "ran\n"

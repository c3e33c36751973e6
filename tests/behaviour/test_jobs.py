"""A minion joins its master, runs what it is sent, and says how it went."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness import wait_for
from harness.process import is_alive


def arguments_seen(minion, *args, **kwargs):
    """What `test.arg` received, less the details of the job that Salt adds."""
    seen = minion.run("test.arg", *args, **kwargs)
    named = {name: value for name, value in seen["kwargs"].items() if not name.startswith("__pub_")}
    return seen["args"], named


def assert_failed(answer):
    assert (answer.retcode, answer.success) == (1, False)


class Gate:
    """A shell command that runs until it is let go."""

    def __init__(self, folder):
        self._pid_file = folder / "pid"
        self._release = folder / "release"
        self.command = (
            f"echo $$ >{folder}/pid.new; mv {folder}/pid.new {self._pid_file}; "
            f"until [ -e {self._release} ]; do sleep 0.1; done; echo released"
        )

    def wait_until_entered(self):
        wait_for(self._pid_file.exists, "the command to start")
        self._shell = psutil.Process(int(self._pid_file.read_text()))

    def is_running(self):
        return is_alive(self._shell)

    def release(self):
        self._release.touch()


@pytest.fixture
def make_gate(tmp_path_factory, cleanup):
    def make():
        gate = Gate(tmp_path_factory.mktemp("gate"))
        cleanup.callback(gate.release)
        return gate

    return make


def hold(minion, gate):
    job = minion.publish("cmd.run", gate.command, python_shell=True)
    gate.wait_until_entered()
    return job


def test_a_new_minion_joins_and_works_with_each_series(each_master, make_minion, make_gate):
    master = each_master
    minion = make_minion(master, key="none", grains={"role": "pump"}, pillar={"rate": 3})
    since = master.events.mark()
    minion.start(wait=False)
    master.wait_for_key(minion.id, "pending")
    master.accept(minion.id)
    master.events.wait(f"salt/minion/{minion.id}/start", since)
    minion.wait_until_answers()

    assert arguments_seen(minion, 1, "two", three=[3]) == ([1, "two"], {"three": [3]})
    assert_failed(minion.job("nosuch.function"))
    by_data = master.publish("G@role:pump and I@rate:3", "test.ping", tgt_type="compound")
    assert by_data.wait(minion.id).value is True
    several = master.publish(minion.id, ["test.ping", "test.echo"], [[], ["hi"]])
    assert several.wait().value == {"test.ping": True, "test.echo": "hi"}

    gate = make_gate()
    job = hold(minion, gate)
    assert minion.run("saltutil.find_job", job.jid)["fun"] == "cmd.run"
    gate.release()
    assert job.wait().value == "released"


class TestStart:
    @pytest.mark.parametrize("tag", ["salt/minion/{}/start", "minion_start"])
    def test_the_start_event_names_the_minion(self, master, minion, tag):
        event = master.events.wait(tag.format(minion.id), where=lambda e: e["id"] == minion.id)
        assert event.data["data"].startswith(f"Minion {minion.id} started at ")
        assert "grains" not in event.data

    def test_the_start_event_follows_its_settings(self, master, make_minion):
        since = master.events.mark()
        minion = make_minion(
            master,
            grains={"role": "pump", "site": "north"},
            start_event_grains=["role", "absent"],
            enable_legacy_startup_events=False,
        ).start()
        [event] = master.events.matching(f"salt/minion/{minion.id}/start", since)
        assert event.data["grains"] == {"role": "pump"}
        assert master.events.matching("minion_start", since) == []

    def test_pillar_is_rendered_with_the_minions_grains(self, master, make_minion):
        minion = make_minion(master, grains={"wells": 4})
        master.set_pillar(minion.id, "pumps: {{ grains['wells'] * 2 }}\n")
        assert minion.start().run("pillar.get", "pumps", unmask=True) == 8


class TestArguments:
    def test_values_keep_their_types(self, minion):
        values = [-7, 2**63 - 1, 1.0, True, None, "", "007", "yes", "größe ✓", [1, [2]], {"a": {}}]
        # As JSON, 1, 1.0 and True differ.
        assert json.dumps(arguments_seen(minion, *values)) == json.dumps((values, {}))

    @pytest.mark.known_difference("integers are signed; larger ones become text", fails_on="pinch")
    def test_an_unsigned_64_bit_integer_stays_a_number(self, minion):
        assert minion.run("test.echo", 2**63) == 2**63

    def test_bytes_that_are_not_text_come_back_whole(self, minion):
        assert minion.run("test.echo", b"\xff\x00\xfe") == b"\xff\x00\xfe"

    def test_a_large_argument_comes_back_whole(self, minion):
        text = "0123456789" * 30_000
        assert minion.run("test.echo", text) == text

    def test_only_a_marked_map_holds_keywords(self, minion):
        assert arguments_seen(minion, {"a": 1}, b="2") == ([{"a": 1}], {"b": "2"})

    def test_a_parameter_can_be_given_by_name(self, minion):
        assert minion.run("test.echo", text="hello") == "hello"
        assert minion.run("test.echo", "text=hello") == "hello"

    @pytest.mark.parametrize(
        ("word", "keywords"),
        [
            ("n=1", {"n": 1}),
            ("flag=yes", {"flag": True}),
            ("items=[1, b]", {"items": [1, "b"]}),
            ("map={a: 1}", {"map": {"a": 1}}),
            ("text=two words", {"text": "two words"}),
            ("nested=a=b", {"nested": "a=b"}),
            ("empty=", {"empty": ""}),
            ("_a.b-c2=x", {"_a.b-c2": "x"}),
        ],
    )
    def test_a_name_value_string_is_a_keyword(self, minion, word, keywords):
        assert json.dumps(arguments_seen(minion, word)) == json.dumps(([], keywords))

    @pytest.mark.parametrize("word", ["x==y", "1st=a", "two words=a", "=a", "--flag=a"])
    def test_other_strings_with_an_equals_sign_stay_positional(self, minion, word):
        assert arguments_seen(minion, word) == ([word], {})

    def test_a_function_that_takes_any_keyword_learns_about_the_job(self, minion):
        answer = minion.job("test.arg", 1)
        told = answer.value["kwargs"]
        assert told["__pub_jid"] == answer.jid
        assert told["__pub_fun"] == "test.arg"
        assert told["__pub_arg"] == [1]
        assert (told["__pub_tgt"], told["__pub_tgt_type"]) == ([minion.id], "list")


class TestReturns:
    def test_a_return_describes_its_job(self, master, minion):
        job = minion.publish("test.arg", "a", b=1)
        load = job.wait().load
        published = master.events.wait(f"salt/job/{job.jid}/new").data
        assert (load["id"], load["jid"], load["fun"]) == (minion.id, job.jid, "test.arg")
        assert (load["retcode"], load["success"]) == (0, True)
        assert load["fun_args"][0] == "a"
        assert load["fun_args"][1]["b"] == 1
        assert load["user"] == published["user"]

    def test_a_false_value_is_no_failure(self, minion):
        answer = minion.job("test.false")
        assert (answer.value, answer.retcode, answer.success) == (False, 0, True)

    @pytest.mark.parametrize("value", [{"result": False}, {"success": 0}, {"result": None}])
    def test_a_map_can_report_failure(self, minion, value):
        answer = minion.job("test.echo", value)
        assert answer.value == value
        assert_failed(answer)

    def test_a_function_can_choose_the_return_code(self, minion):
        answer = minion.job("test.retcode", 42)
        assert (answer.value, answer.retcode, answer.success) == (True, 42, False)
        assert minion.job("test.ping").retcode == 0

    def test_a_failing_command(self, minion):
        answer = minion.job("cmd.run", "echo oops; exit 3", python_shell=True)
        assert (answer.value, answer.retcode, answer.success) == ("oops", 3, False)

    @pytest.mark.parametrize("function", ["nosuch.function", "test.nosuch", "nodot"])
    def test_an_unknown_function(self, minion, function):
        answer = minion.job(function)
        assert answer.value == f"'{function}' is not available."
        assert_failed(answer)

    @pytest.mark.parametrize("args", [[], ["one", "two"], ["one", "text=two"]], ids=str)
    def test_the_wrong_number_of_arguments(self, minion, args):
        answer = minion.job("test.echo", *args)
        assert answer.value.startswith("Passed invalid arguments to test.echo: ")
        assert_failed(answer)

    @pytest.mark.parametrize("keyword", ["colour=red", {"colour": "red", "__kwarg__": True}])
    def test_an_unknown_keyword(self, minion, keyword):
        answer = minion.job("test.echo", "hi", keyword)
        assert answer.value == (
            "ERROR executing 'test.echo': The following keyword arguments are not valid: colour=red"
        )
        assert_failed(answer)

    def test_a_function_that_cannot_do_its_work(self, minion):
        answer = minion.job("cmd.run", "true", cwd="/no/such/folder")
        assert answer.value.startswith("ERROR: ")
        assert "/no/such/folder" in answer.value
        assert_failed(answer)

    def test_an_exception_fails_its_job_alone(self, minion):
        answer = minion.job("test.exception", "out of cheese")
        assert answer.value.startswith("The minion function caused an exception")
        assert "out of cheese" in answer.value
        assert_failed(answer)
        assert minion.run("test.ping") is True

    def test_metadata_is_echoed(self, master, minion):
        metadata = {"ticket": 7, "by": ["ops"]}
        job = master.publish(minion.id, "test.ping", metadata=metadata)
        assert job.wait().load["metadata"] == metadata

    def test_the_caller_may_choose_the_job_id(self, master, minion):
        assert master.publish(minion.id, "test.ping", jid="nightly-7").wait().jid == "nightly-7"

    def test_a_job_id_runs_once(self, master, minion, tmp_path):
        def publish():
            command = f"echo ran >>{tmp_path}/runs"
            return master.publish(minion.id, "cmd.shell", [command], jid="only-once")

        publish().wait()
        again = publish()
        minion.run("test.sleep", 1)
        assert again.returns() == []
        assert (tmp_path / "runs").read_text() == "ran\n"

    def test_a_job_announces_its_start_only_when_asked(self, master, minion):
        silent = master.publish(minion.id, "test.ping")
        silent.wait()
        job = master.publish(minion.id, "test.ping", start_event=True, metadata={"n": 1})
        assert master.events.wait(f"salt/job/{job.jid}/start/{minion.id}").data["data"] == {
            "id": minion.id,
            "jid": job.jid,
            "fun": "test.ping",
            "tgt": minion.id,
            "tgt_type": "glob",
            "user": job.wait().load["user"],
            "metadata": {"n": 1},
        }
        assert master.events.matching(f"salt/job/{silent.jid}/start/*") == []


class TestSeveralFunctions:
    def test_each_has_its_own_arguments_and_outcome(self, master, minion):
        calls = {"test.retcode": [5], "test.echo": ["text=hi"], "test.ping": []}
        answer = master.publish(minion.id, list(calls), list(calls.values())).wait()
        assert answer.value == {"test.retcode": True, "test.echo": "hi", "test.ping": True}
        assert answer.retcode == {"test.retcode": 5, "test.echo": 0, "test.ping": 0}
        assert answer.success == {"test.retcode": False, "test.echo": True, "test.ping": True}
        assert answer.load["fun"] == list(calls)

    def test_a_failure_does_not_stop_the_rest(self, master, minion):
        functions = ["nosuch.function", "test.exception", "test.ping"]
        answer = master.publish(minion.id, functions, [[], ["broken"], []]).wait()
        assert answer.success == dict(zip(functions, [False, False, True], strict=True))
        assert "broken" in answer.value["test.exception"]
        assert answer.value["test.ping"] is True

    def test_multifunc_ordered_gives_lists(self, master, make_minion):
        minion = make_minion(master, multifunc_ordered=True).start()
        answer = master.publish(minion.id, ["test.echo", "test.echo"], [["a"], ["b"]]).wait()
        assert (answer.value, answer.retcode, answer.success) == (["a", "b"], [0, 0], [True, True])


class TestRunningJobs:
    def test_jobs_run_side_by_side_and_can_be_found(self, minion, make_gate):
        gates = [make_gate() for _ in range(3)]
        jobs = [hold(minion, gate) for gate in gates]

        running = {each["jid"] for each in minion.run("saltutil.running")}
        assert running >= {job.jid for job in jobs}
        found = minion.run("saltutil.find_job", jobs[1].jid)
        assert (found["jid"], found["fun"]) == (jobs[1].jid, "cmd.run")
        assert (found["arg"][0], found["tgt"]) == (gates[1].command, [minion.id])
        assert psutil.pid_exists(found["pid"])

        for gate, job in reversed(list(zip(gates, jobs, strict=True))):
            assert job.returns() == []
            gate.release()
            assert job.wait().value == "released"
        wait_for(lambda: minion.run("saltutil.running") == [], "the jobs to leave the list")

    def test_an_unknown_job_is_not_found_or_killed(self, minion):
        assert minion.run("saltutil.find_job", "20200101000000000000") == {}
        assert minion.run("saltutil.kill_job", "20200101000000000000") == ""

    @pytest.mark.parametrize(
        ("function", "number"),
        [("saltutil.kill_job", signal.SIGKILL), ("saltutil.term_job", signal.SIGTERM)],
    )
    def test_one_job_can_be_ended(self, minion, make_gate, function, number):
        doomed_gate, spared_gate = make_gate(), make_gate()
        doomed, spared = hold(minion, doomed_gate), hold(minion, spared_gate)

        report = minion.run(function, doomed.jid)
        assert report.startswith(f"Signal {number} sent to job {doomed.jid} at pid ")
        wait_for(lambda: not doomed_gate.is_running(), "the job's command to end")
        wait_for(lambda: minion.run("saltutil.find_job", doomed.jid) == {}, "the job to be gone")

        spared_gate.release()
        assert spared.wait().value == "released"

    def test_a_burst_of_jobs_is_answered_once_each(self, minion):
        jobs = [minion.publish("test.echo", number) for number in range(25)]
        assert [job.wait().value for job in jobs] == list(range(25))
        assert [len(job.returns()) for job in jobs] == [1] * 25


class TestSaltCommand:
    def test_arguments_and_exit_status(self, master, minion):
        salt = ["salt", "--out=json", "--timeout=60", minion.id]
        done = master.cli(*salt, "test.echo", "text={result: false, n: [1]}")
        assert json.loads(done.stdout) == {minion.id: {"result": False, "n": [1]}}
        assert done.returncode == 1

    @pytest.mark.slow
    def test_it_waits_past_its_timeout_for_a_running_job(self, master, minion, make_gate):
        gate = make_gate()
        since = master.events.mark()

        def checks_answered():
            returns = master.events.matching(f"salt/job/*/ret/{minion.id}", since)
            return sum(each.data["fun"] == "saltutil.find_job" for each in returns)

        with ThreadPoolExecutor() as pool:
            words = ["--out=json", "--timeout=1", minion.id, "cmd.run", gate.command]
            command = pool.submit(master.cli, "salt", *words)
            try:
                # It asks a second time only if the first answer satisfied it.
                wait_for(lambda: checks_answered() >= 2 or command.done(), "two checks on the job")
            finally:
                gate.release()
        assert json.loads(command.result().stdout) == {minion.id: "released"}
        assert command.result().returncode == 0

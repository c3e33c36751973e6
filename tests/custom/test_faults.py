"""Python that goes wrong fails its call with the place and the remedy, and nothing else."""

from pathlib import Path

import pytest

from agent.support import ask, call
from custom.support import Interpreter, attempt, write_all
from harness import PinchMinion, wait_for
from harness.tree import Tree

UNMET = """
from salt.utils.decorators import depends
@depends("smbus")
def read(): pass
"""

FILES = {
    "_modules/bad.py": """
        import ctypes, logging, os, subprocess, sys, threading, time
        def divide(): return 1 / 0
        def chatter(): print("hello")
        def crash(): ctypes.string_at(0)
        def hang(mark="/dev/null"): subprocess.run(["sh", "-c", f"echo $$ >{mark}; exec sleep 600"])
        def leave(): sys.exit(2)
        def vanish(): os._exit(3)
        def opaque(): return {"a": object()}
        def lacking(): return __salt__["no.such"]()
        def helper(): import salt.utils.thin
        def nested(): return __salt__["slsutil.renderer"](string="a: {{ salt.bad.vanish() }}")
        def flood(): return "x" * (65 << 20)
        def noisy():
            os.system("echo noise; echo noise >&2; cat")
            logging.getLogger("pump").warning("pressure is %d", 7)
            return "fine"
        def threads():
            found = {}
            def work(n):
                text = "{{ salt.bad.same(%d) }}" % n
                found[n] = __salt__["slsutil.renderer"](string=text, default_renderer="jinja")
            workers = [threading.Thread(target=work, args=(n,)) for n in range(5)]
            [it.start() for it in workers], [it.join() for it in workers]
            return [found[n] for n in range(5)]
        def same(n): return time.sleep(0.01 * n) or __salt__["test.echo"](n)
        def linger(): threading.Thread(target=time.sleep, args=(600,)).start()
    """,
    "_modules/needy.py": "import os\nimport smbus\ndef read(): pass\n",
    "_modules/typo.py": "def read():\n    return (\n",
    "_modules/override.py": """
        import smbus
        __virtualname__ = "test"
        def __virtual__(): return True
        def fib(number): pass
    """,
    "_modules/elsewhere.py": """
        def __virtual__(): return "test" if __grains__["kernel"] == "Darwin" else False
        def true(): pass
    """,
    "_states/odd.py": """
        import os
        def shapeless(name): return {"changes": {}}
        def crash(name): os.abort()
        def loud(name):
            print("done")
            return {"name": name, "result": True, "comment": "", "changes": {"a": 1}}
        def masked(name):
            return {"name": name, "result": True, "comment": oct(os.umask(0)), "changes": {}}
    """,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tree = Tree(tmp_path_factory.mktemp("custom"))
    write_all(tree, FILES)
    return tree.path


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return Interpreter(tmp_path_factory.mktemp("python"))


@pytest.fixture(scope="module")
def agent(master, folder, python):
    with PinchMinion(master, module_dirs=[folder], python_interpreter=python.path) as minion:
        yield minion.start()


def is_gone(pid):
    status = Path(f"/proc/{pid}/status")
    return not status.exists() or "zombie" in status.read_text()


@pytest.mark.parametrize(
    ("function", "place", "remedy"),
    [
        ("bad.divide", "bad.py, line 2", "ZeroDivisionError"),
        ("bad.chatter", "bad.py, line 3", "use logging, or set python_allow_print"),
        ("bad.crash", 'bad.py", line 4', "crashed Python with signal 11"),
        ("bad.leave", "bad.py, line 6", "do not exit"),
        ("bad.vanish", "bad.py", "ended Python with status 3"),
        ("bad.opaque", "bad.py, line 8", "use text, numbers, lists and dicts"),
        ("bad.lacking", "bad.py, line 9", "'no.such' is not available"),
        ("bad.helper", "bad.py, line 10", "only a part of the package salt"),
        ("bad.nested", "bad.py", "Python ended during a call"),
        ("bad.flood", "bad.py", "over 64 MiB"),
        ("needy.read", "needy.py, line 2", "python3-smbus"),
        ("typo.read", "typo.py, line 2", "SyntaxError"),
        ("test.fib", "override.py, line 1", "python3-smbus"),
    ],
)
def test_a_fault(agent, function, place, remedy):
    result = agent.job(function)
    assert result.retcode != 0
    assert place in result.value
    assert remedy in result.value


def test_output_and_threads_leave_the_conversation_whole(agent):
    assert agent.run("bad.noisy") == "fine"
    agent.wait_for_log("pump: pressure is 7")
    assert agent.run("bad.threads") == list("01234")


def test_python_ends_with_its_job(agent, python):
    python.take_starts()
    agent.run("bad.linger")
    (pid,) = python.take_starts()
    wait_for(lambda: not Path(f"/proc/{pid}").exists(), "Python to be reaped")


def test_a_file_that_declines_is_asked_once(agent, python):
    agent.run("saltutil.refresh_modules")
    python.take_starts()
    assert agent.run("test.true") is agent.run("test.true") is True
    assert len(python.take_starts()) == 1
    assert ask(agent, "modules")["exec/elsewhere"]["state"] == "unfit"


def test_kill_job(agent, python, tmp_path):
    mark = tmp_path / "pid"
    job = agent.publish("bad.hang", str(mark))
    wait_for(lambda: mark.exists() and mark.read_text(), "the program to start")
    agent.run("saltutil.kill_job", job.jid)
    for pid in python.take_starts()[-1], int(mark.read_text()):
        wait_for(lambda pid=pid: is_gone(pid), "Python and its program to end")


def test_killing_a_refresh_leaves_the_grains(master, make_minion, tmp_path):
    slow, started = tmp_path / "slow", tmp_path / "started"
    text = f"""
        import os, time
        def site():
            if os.path.exists("{slow}"):
                os.rename("{slow}", "{started}"), time.sleep(600)
            return {{"site": "well"}}
    """
    write_all(Tree(tmp_path), {"site.py": text})
    minion = make_minion(master, grains_dirs=[tmp_path]).start()
    slow.touch()
    job = minion.publish("saltutil.refresh_grains")
    wait_for(started.exists, "the grain to be collected")
    minion.run("saltutil.kill_job", job.jid)
    assert minion.run("grains.get", "site") == "well"


def test_a_hang(make_minion, folder, tmp_path):
    minion, mark = make_minion(module_dirs=[folder], python_timeout=4), tmp_path / "pid"
    _, errors = attempt(minion, "bad.hang", str(mark))
    assert 'bad.py", line 5' in errors
    assert "raise python_timeout" in errors
    wait_for(lambda: is_gone(int(mark.read_text())), "its program to end")


def test_a_run_goes_on_after_faulty_states(make_minion, folder):
    minion = make_minion(module_dirs=[folder])
    states = {name: {f"odd.{name}": []} for name in ("shapeless", "crash", "loud")}
    states["extra"] = {"odd.loud": [{"colour": "red"}]}
    states["masked"] = {"odd.masked": [{"umask": "027"}]}
    minion.file_roots.write("odd.sls", states)
    results = {it["__id__"]: it for it in attempt(minion, "state.apply", "odd")[0].values()}
    assert [it["result"] for it in results.values()] == [False] * 4 + [True]
    assert "odd.py, line 2: The following keys were not present" in results["shapeless"]["comment"]
    assert 'odd.py", line 3' in results["crash"]["comment"]
    assert results["loud"]["changes"] == {"a": 1}
    assert "'colour' is an invalid keyword argument" in results["extra"]["comment"]
    assert results["masked"]["comment"] == "0o27"


def test_faulty_grains_and_templates(make_minion, folder, tmp_path):
    text = "def a(): return 1 / 0\ndef b(): print(1); return {'b': 2}\n"
    Tree(tmp_path).write("two.py", text)
    minion = make_minion(module_dirs=[folder], grains_dirs=[tmp_path], python_allow_print=True)
    assert attempt(minion, "bad.same", "0") == (0, ""), "a call that reads no grain collects none"
    value, errors = attempt(minion, "grains.get", "b")
    assert value == 2
    assert "two.py, line 1: ZeroDivisionError" in errors

    minion.file_roots.write("web.sls", "#!py\ndef run():\n    return nope\n")
    assert "web.sls, line 3: NameError" in attempt(minion, "state.apply", "web")[0][0]


@pytest.mark.parametrize(
    ("options", "reason", "state"),
    [
        ({"python_interpreter": "no-python"}, "apt-get install python3", "unfit"),
        ({"disable_modules": ["bad"]}, "disabled by the entry 'bad'", "disabled"),
        ({"disable_modules": ["python"]}, "disabled by the entry 'python'", "disabled"),
        ({"whitelist_modules": ["test"]}, "not in whitelist_modules", "available"),
    ],
)
def test_what_keeps_python_from_starting(make_minion, folder, python, options, reason, state):
    minion = make_minion(**{"module_dirs": [folder], "python_interpreter": python.path, **options})
    python.take_starts()
    assert reason in attempt(minion, "bad.divide")[1]
    assert ask(minion, "modules")["exec/bad"]["state"] == state
    assert call(minion, "test.ping") is True
    assert python.take_starts() == []


def test_nothing_is_imported_from_an_open_folder(make_minion, tmp_path):
    files = {"_modules/user.py": "import shared\ndef f(): pass\n", "_utils/shared.py": ""}
    write_all(Tree(tmp_path), files)
    (tmp_path / "_utils").chmod(0o777)
    _, errors = attempt(make_minion(module_dirs=[tmp_path]), "user.f")
    assert "another user could replace it" in errors

    minion = make_minion(module_dirs=[tmp_path / "_modules"], utils_dirs=[f"{tmp_path}/_utils/"])
    assert "another user could replace it" in attempt(minion, "user.f")[1]


def test_a_states_own_options_do_not_end_a_dry_run(make_minion, tmp_path):
    text = """
        __opts__ = {"test": False, "rate": 2}
        def set(name):
            comment = f"{__opts__['test']} {__opts__['rate']}"
            return {"name": name, "result": True, "comment": comment, "changes": {}}
    """
    write_all(Tree(tmp_path), {"pump.py": text})
    results = call(
        make_minion(states_dirs=[tmp_path]), "state.single", "pump.set", "a", "test=True"
    )
    assert [it["comment"] for it in results.values()] == ["True 2"]


def test_a_provider_that_lacks_the_alias(make_minion, folder):
    minion = make_minion(module_dirs=[folder], providers={"pkg": "bad"})
    assert "must be named 'pkg' by __virtual__" in attempt(minion, "pkg.same", "0")[1]


def test_a_replaced_module_keeps_its_states(make_minion, tmp_path):
    Tree(tmp_path).write("cmdmod.py", "def own(): return 1\n" + UNMET)
    minion = make_minion(module_dirs=[tmp_path])
    assert call(minion, "cmdmod.own") == 1
    assert call(minion, "sys.list_functions", "cmd", "cmdmod") == ["cmdmod.own"]
    assert "cmd.wait" in call(minion, "sys.list_state_functions", "cmd")

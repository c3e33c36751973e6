"""`module.run` and its kin, in both syntaxes, against stock Salt."""

from states.side_by_side import comparable, on_both, on_pinch

OLD_SYNTAX = """
test.ping: module.run
named: {module.run: [name: test.echo, text: hello]}
absent: {module.run: [name: test.absent]}
no_dot: module.run
lacking: {module.run: [name: test.echo]}
says_no: {module.run: [name: test.false]}
nothing: {module.run: [name: test.outputter, data: null]}
inner_result: {module.run: [name: test.outputter, data: {a: {result: false}}]}
in_a_list: {module.run: [name: test.outputter, data: [{result: false}]]}
retcode: {module.run: [name: cmd.run_all, cmd: 'false']}
no_shell: {module.run: [name: cmd.run, cmd: echo a | wc, cwd: /usr]}
conditional: {module.run: [name: cmd.run, cmd: pwd, cwd: /usr, unless: 'false']}
rest: {module.run: [name: test.arg, args: [1, b], kwargs: {c: 3}]}
bad_rest: {module.run: [name: test.arg, args: 1]}
bad_kwargs: {module.run: [name: test.arg, kwargs: [1]]}
reserved: {module.run: [name: state.single, m_fun: test.nop, m_name: inner]}
raises: {module.run: [name: cmd.run, cmd: pwd, cwd: /absent]}
secret: {module.run: [name: pillar.get, key: site, default: none]}
writes: {module.run: [name: cmd.shell, cmd: echo x >> old, cwd: {{ opts.root_dir }}]}
changed: test.succeed_with_changes
idle: {module.wait: [name: test.ping]}
waits: {module.wait: [name: test.echo, text: fired, watch: [changed]]}
test.true: {module.watch: [watch: [changed]]}
listens: {module.wait: [name: test.ping, listen: [test: changed]]}
"""

NEW_SYNTAX = """
bare: {module.run: [test.ping: null]}
positional: {module.run: [test.echo: [hello]]}
keyword: {module.run: [name: ignored, test.echo: [text: hello]]}
mixed: {module.run: [test.arg: [1, a: b, [2], {c: d, e: f}]]}
twice: {module.run: [test.echo:1: [a], test.echo:2: [b]]}
absent: {module.run: [test.absent: []]}
some_absent: {module.run: [test.absent: [], test.ping: [], no.such: []]}
lacking: {module.run: [test.echo: [], test.ping: []]}
says_no: {module.run: [test.false: [], test.true: []]}
comment: {module.run: [test.outputter: [data: {comment: fine}]]}
failure: {module.run: [test.outputter: [data: {result: false, comment: bad}]]}
retcode: {module.run: [cmd.run_all: ['false']]}
with_old: {module.run: [test.ping: [], other: 1]}
guarded: {module.run: [test.ping: [], onlyif: 'true', require: [bare]]}
writes: {module.run: [cmd.shell: [echo x >> new, cwd: {{ opts.root_dir }}]]}
idle: {module.wait: [test.ping: []]}
"""


def applied_three_times(oracle, sls, written):
    on_both(oracle, sls, test=True)
    assert not (oracle.pinch_minion.root / written).exists()
    on_both(oracle, sls)
    results = on_both(oracle, sls, pillar={"site": "barn"})
    assert (oracle.pinch_minion.root / written).read_text() == "x\nx\n"
    return results


def test_the_old_syntax(make_oracle):
    results = applied_three_times(make_oracle(), OLD_SYNTAX, "old")
    assert results["waits.wait"]["changes"] == {"ret": "fired"}
    assert results["secret.run"]["changes"] == {"ret": "*" * 10}


def test_the_new_syntax(make_oracle):
    results = applied_three_times(make_oracle(), NEW_SYNTAX, "new")
    assert results["twice.run"]["changes"] == {"test.echo:1": "a", "test.echo:2": "b"}


def test_the_new_syntax_as_a_watcher(oracle):
    sls = """
changed: test.succeed_with_changes
waits: {module.wait: [test.echo: [fired], watch: [changed]]}
"""
    pinch = on_pinch(oracle, sls)["waits.wait"]
    stock = comparable(oracle.stock("state.apply", "case"), oracle.stock_minion)["waits.wait"]
    assert stock["name"] == ["test.echo", "sfun", "__reqs__"]
    assert pinch == {**stock, "name": ["test.echo"], "changes": {"test.echo": "fired"}}


def test_the_whitelist_binds_it(make_oracle):
    sls = """
cmd.run: {module.run: [cmd: 'true']}
new: {module.run: [cmd.run: ['true']]}
test.ping: module.run
"""
    results = on_both(make_oracle(whitelist_modules=["state", "test"]), sls)
    assert [result["result"] for result in results.values()] == [False, False, True]


def test_what_is_not_honoured_is_reported(oracle):
    sls = """
extra: {module.run: [name: test.ping, colour: red]}
returner: {module.run: [name: test.ping, returner: redis]}
no_list: {module.run: [test.echo: {text: hello}]}
stops: {module.run: [test.ping: [], cmd.run: [pwd, cwd: /absent], test.true: []]}
"""
    extra, returner, no_list, stops = on_pinch(oracle, sls).values()
    assert extra["result"] and "'colour' is not an argument of test.ping" in extra["warnings"][0]
    assert (returner["result"], returner["changes"]) == (False, {})
    assert "no returners" in returner["comment"]
    assert no_list["result"] is False and "a list of arguments" in no_list["comment"]
    assert (stops["result"], stops["changes"]) == (False, {"test.ping": True})
    assert "'cmd.run' failed: Specified cwd" in stops["comment"]

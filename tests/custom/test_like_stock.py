"""Python files give what they give under stock Salt."""

import pytest

from custom.support import write_all
from engine.compare import same_run
from harness import Oracle
from harness.tree import Tree

MODULES = {
    "_modules/pumpmod.py": '''
        """Drives the pump."""
        import logging
        from os.path import basename

        import gauges
        import salt.utils.decorators
        from salt.exceptions import CommandExecutionError, SaltInvocationError

        log = logging.getLogger(__name__)
        __virtualname__ = "pump"
        __virtual_aliases__ = ("mover",)
        __func_alias__ = {"list_": "list"}
        __salt__ = {}
        STARTED = []

        def __init__(opts):
            STARTED.append(opts["id"])

        def __virtual__():
            return __virtualname__ if __grains__["kernel"] == "Linux" else False

        def list_(first, second=2, *rest, **more):
            """Lists what it was given."""
            log.trace("listing")
            return [first, second, rest, more.get("third"), more.get("__pub_fun")]

        def facts():
            __context__["seen"] = 1
            return {
                "grain": __grains__["role"],
                "pillar": __pillar__.get("site"),
                "absent": ["nope" in __pillar__, "no.such" in __salt__, "cmd.run" in __salt__],
                "by_name": __salt__["grains.get"]("role"),
                "by_dot": __salt__.test.echo("dot"),
                "context": __salt__["pump.seen"](),
                "utils": [__utils__["gauges.double"](4), gauges.UNIT],
                "options": [__opts__["test"], STARTED],
            }

        @salt.utils.decorators.memoize
        def seen():
            return __context__["seen"]

        def values():
            return [None, True, -1, 2**40, 1.5, "ü" * 300, (1, 2), {1: {"a": []}}, list(range(20))]

        def echoed():
            return __salt__["test.arg"](*values())["args"]

        def down(levels):
            return levels and __salt__["pump.down"](levels - 1) + 1

        def through_templates(levels):
            text = "{{ salt['pump.through_templates'](%d) + 1 }}" % (levels - 1)
            return levels and __salt__["slsutil.renderer"](string=f"n: {text}")["n"]

        def merged():
            mine = {"a": {"b": 1}}
            __salt__["defaults.merge"](mine, {"a": {"c": 2}})
            return mine

        def caught():
            found = []
            for name, args in ("pump.refuse", ()), ("no.such", ()), ("pump.down", ("x",)):
                try:
                    __salt__[name](*args)
                except Exception as error:
                    found.append([isinstance(error, kind) for kind in (KeyError, TypeError)])
            try:
                __salt__["slsutil.serialize"]("no-such", 1)
            except CommandExecutionError:
                found.append("failed")
            return found

        def refuse(invalid=False):
            raise (SaltInvocationError if invalid else CommandExecutionError)("it is dry")

        def complain():
            __context__["retcode"] = 3
            return "low"
    ''',
    "_modules/unfit.py": """
        def __virtual__():
            return False, "no sensor"

        def read():
            pass
    """,
    "_modules/hashutil.py": "def digest(text):\n    return 'own'\n",
    "_modules/more_tests.py": """
        def __virtual__():
            return "test"

        def added():
            return __salt__["test.echo"]("added")
    """,
    "_modules/kit/__init__.py": "from kit.parts import SIZE\ndef size():\n    return SIZE\n",
    "_modules/kit/parts.py": "SIZE = 7\n",
    "_utils/gauges.py": "UNIT = 'bar'\ndef double(number):\n    return 2 * number\n",
    "_grains/site.py": """
        import salt.modules.cmdmod

        __salt__ = {"cmd.run": salt.modules.cmdmod._run_quiet}

        def where(grains):
            said = __salt__["cmd.run"]("echo well")
            return {"site": f"{said} on {grains['kernel']}", "domain": "own", "role": "lost"}

        def not_a_grain():
            return ["ignored"]
    """,
    "_states/valve.py": """
        def mod_init(low):
            __context__["inits"] = __context__.get("inits", []) + [low["__id__"]]
            return True

        def opened(name, width=1, **kwargs):
            comment = [f"{__env__} {__low__['__id__']} {sorted(kwargs)}", str(__context__["inits"])]
            result = None if __opts__["test"] else 1
            return {"name": name, "result": result, "comment": comment, "changes": {"to": width}}

        def steady(name, **kwargs):
            return {"name": name, "result": True, "comment": "steady", "changes": {}}

        def wrapped(name):
            return __states__["test.succeed_with_changes"](name=name)

        def mod_watch(name, sfun=None, **kwargs):
            return {"name": name, "result": True, "comment": f"cycled {sfun}", "changes": {"c": 1}}
    """,
}

STATES = {
    "valves.sls": """
        include: [made]
        inlet: {valve.opened: [width: {{ salt['pump.down'](3) }}, colour: red]}
        outlet: {valve.opened: [require: [inlet]]}
        drain: {valve.steady: [watch: [inlet]]}
        spare: {valve.wrapped: []}
    """,
    "made.sls": """
        #!py
        def run():
            name = f"{sls} {saltenv} {__pillar__['site']['rate']} {salt['pump.down'](2)}"
            return {"made": {"test.nop": [{"name": name}]}}
    """,
    "motd.py": """
        def run():
            return f"{context['greeting']} {name[0]} {__grains__['role']} {__env__}\\n"
    """,
}

#: Expressions, which a module evaluates.
HELPERS = """
    args.clean_kwargs(a=1, __b=2), args.split_input("a, b"), args.shlex_split("a 'b c'")
    args.invalid_kwargs({"a": 1}, False), args.test_mode(Test="true")
    [args.yamlify_arg(it) for it in ("1", "None", "a: b", "{a: b}", "1_0", "a #b", "[", "yes", "")]
    [data.traverse_dict_and_list({"a": [{"b": 1}, 2], 3: 4}, it) for it in ("a:b", "a:1", "3")]
    [data.traverse_dict_and_list({"a": [1]}, it, "x") for it in ("a:5", "a:0:b", "q")]
    data.traverse_dict({"a": {"b": 1}}, "a:b"), data.compare_lists([1, 2], [2, 3])
    data.compare_dicts({"a": 1, "b": 2}, {"b": 3, "c": 4})
    data.filter_by({"D*": {"a": 1}, "b": {"z": 0}}, "os", {"os": "Debian"}, {"c": 2}, base="b")
    data.decode({b"a": (b"b", 1)}), repr(data.encode(["a", {"b": "c"}])), data.exactly_one([0, 1])
    data.repack_dictlist(["a", {"b": [{"c": 1}]}], recurse=True), data.repack_dictlist([[1]])
    [data.is_true(it) for it in ("True", "0", "1.5", 0.5, -1, None, "yes", [1])]
    data.is_dictlist([{"a": 1}]), data.is_iter("a"), data.stringify([1])
    data.sorted_ignorecase("Ba")
    dictupdate.update({"a": {"b": [1]}}, {"a": {"b": [1, 2]}, "c": 3}, merge_lists=True)
    [dictupdate.merge({1: {2: 1}}, {1: {3: 2}}, it) for it in ("smart", "list", "overwrite")]
    dictupdate.set_dict_key_value({}, "a:b", 1)
    dictupdate.append_dict_key_value({"a": 1}, "a:b", 1)
    dictdiffer.deep_diff({"a": {"b": 1, "c": 2}, "d": 1}, {"a": {"b": 1, "c": 3}, "e": 1}, ["e"])
    sorted(dictdiffer.diff({"a": 1, "b": 1}, {"a": 2}).changed())
    event.tagify(["a", 1], "pump"), event.tagify("a", base="")
    [files.normalize_mode(it) for it in (644, "0o755", "'0600'", None)], files.is_binary("/bin/sh")
    files.fopen("/etc/passwd").read(5), files.is_empty("/nowhere")
    hashutils.sha256_digest("a"), hashutils.base64_b64encode("ü")
    hashutils.get_hash("/bin/sh", "md5")
    list(itertools.split("a\\nb\\n", "\\n")), jid.is_jid(jid.gen_jid({}))
    json.dumps({"ü": 1}), json.find_json("no {x} [1, 2] rest")
    network.is_ip("::1"), network.is_ipv4("1.2.3"), network.in_subnet("10.0.0.0/8", ["10.1.1.1"])
    network.calc_net("10.1.2.3", "255.255.0.0"), network.cidr_to_ipv4_netmask(20)
    network.get_net_size("255.255.240.0"), network.ip_addrs("lo", include_loopback=True)
    path.join("/a", "/b", "../c"), path.join("/", "b")
    path.which("no-such"), bool(path.which("sh"))
    platform.is_linux(), platform.is_windows(), platform.is_proxy(), platform.is_aarch64()
    stringutils.to_str(b"a"), stringutils.to_num("1.5"), stringutils.dequote("'a'")
    [stringutils.human_to_bytes(it, handle_metric=True) for it in ("1K", "1.5 MB", "2GiB", 7, "x")]
    [stringutils.is_binary(it) for it in (b"a\\0", "üü", b"\\xff\\xfe\\xfd", "")]
    stringutils.check_whitelist_blacklist("ab", ["a*"], "a.c"), stringutils.expr_match("ab", "a.")
    stringutils.get_diff(["a\\n"], [b"b\\n"]), stringutils.camel_to_snake_case("getHTTPUrl")
    user.get_user(), user.get_uid("root"), user.get_gid("no-such"), user.get_group_list("root")
    [versions.version_cmp(*it) for it in (("1.10", "1.9"), ("1.0", "1.0.0"), ("1a", "1b"), (1, 1))]
    versions.compare("1", "<=", "2"), versions.LooseVersion("1.2") > "1.1"
    versions.Version("1.0rc1") < versions.Version("1.0") == versions.Version("1")
    yaml.safe_load("a: [yes, 0644, 1.0]"), yaml.safe_dump({"b": [1], "a": "ü"})
    yaml.safe_dump({"a": {"b": None}}, default_flow_style=False)
    str(exceptions.CommandExecutionError("Bad", {"a": [1, {"b": 2}], "changes": {"c": "d"}}))
"""

EVALUATOR = """
import salt.exceptions as exceptions
import salt.utils.args as args, salt.utils.data as data, salt.utils.dictdiffer as dictdiffer
from salt.utils import dictupdate, files, hashutils, itertools, jid, json, network, path, platform
from salt.utils import event, stringutils, user, versions, yaml

def all_():
    return {line: eval(line, globals()) for line in map(str.strip, LINES.strip().splitlines())}
"""


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = Tree(tmp_path_factory.mktemp("custom"))
    write_all(folder, MODULES)
    folder.write("_modules/helpers.py", f"LINES = {HELPERS!r}\n{EVALUATOR}")
    with Oracle(
        module_dirs=[folder.path],
        utils_dirs=[folder.path / "_utils"],
        grains={"role": "pump"},
        pillar={"site": {"rate": 3}},
    ) as oracle:
        write_all(oracle.file_roots, STATES)
        yield oracle


@pytest.mark.parametrize(
    "line",
    [
        "pump.list 1",
        "mover.list 1 b c third=[3]",
        "pump.facts",
        "pump.values",
        "pump.echoed",
        "pump.down 100",
        "pump.through_templates 3",
        "pump.merged",
        "pump.caught",
        "pump.complain",
        "kit.size",
        "test.added",
        "hashutil.digest a",
        "sys.list_functions pump unfit hashutil",
        "sys.argspec pump.list",
        "sys.state_argspec valve.wrapped",
        "sys.list_state_functions valve",
        "grains.item site domain role",
    ],
)
def test_a_call(both, line):
    both.same(*line.split())


def test_the_package_salt(both):
    assert len(both.same("helpers.all_")) == len(HELPERS.strip().splitlines())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pump.refuse", "Error running 'pump.refuse': it is dry"),
        ("pump.refuse invalid=True", "it is dry"),
        ("pump.down", "missing 1 required positional argument: 'levels'"),
        ("pump.down 1 deep=2", "The following keyword arguments are not valid: deep=2"),
        ("unfit.read", "'unfit' __virtual__ returned False: no sensor"),
        ("pumpmod.facts", "'pumpmod.facts' is not available"),
    ],
)
def test_a_refusal(both, line, words):
    stock, pinch = both.stock(*line.split()), both.pinch(*line.split())
    assert words in stock.stderr
    assert words in pinch.stderr
    assert pinch.status == stock.status != 0


def test_docstrings(both):
    for side in both.stock, both.pinch:
        assert side("sys.doc", "pump.list").value["pump.list"].strip() == "Lists what it was given."


@pytest.mark.parametrize("test", [True, False])
def test_states_and_the_py_renderer(both, test):
    assert len(same_run(both, "state.apply", "valves", test=test)) == 5


def test_py_templates(both, tmp_path):
    texts = []
    for side in both.stock, both.pinch:
        path = tmp_path / side.__name__
        arguments = {"source": "salt://motd.py", "template": "py", "context": {"greeting": "hi"}}
        outcome = side("state.single", "file.managed", name=path, **arguments)
        assert outcome.status == 0, next(iter(outcome.value.values()))["comment"]
        texts.append(path.read_text())
    assert texts == ["hi / pump base\n"] * 2

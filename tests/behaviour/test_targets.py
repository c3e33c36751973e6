"""Every minion gets every publish, and must decide for itself whether it is meant."""

import json

import pytest

from harness import Master

ID = "pump-07.field"
GRAINS = {
    "role": "Pump",
    "tags": ["solar", "remote"],
    "site": {"region": "north", "grid": {"cell": 12}},
    "modems": [{"kind": "lte"}, {"kind": "lora"}],
    "armed": True,
    "url": "http://depot:8080",
    "a:b": {"c": "colon"},
}
PILLAR = {"tier": "gold", "limits": {"flow": 30}, "crews": ["red", "blue"], "x:y": "z"}
NODEGROUPS = {
    "pumps": "G@role:pump and pump-*",
    "valves": "G@role:valve",
    "listed": ["other", ID],
    "nested": "N@valves or N@pumps",
}

# (target type, target, delimiter)
MATCHING = [
    ("glob", "*"),
    ("glob", ID),
    ("glob", "pump-??.*"),
    ("glob", "pump-0[5-9].field"),
    ("glob", "pump-[!1]7*"),
    ("pcre", r"pump-\d+\.field$"),
    ("pcre", "pump"),
    ("pcre", "valve|pump"),
    ("pcre", "(?!valve)(?i:PUMP)"),
    ("list", ["other", ID]),
    ("list", ID),
    ("list", f"other,{ID},third"),
    ("grain", "role:Pump"),
    ("grain", "role:PU*"),
    ("grain", "kernel:Linux"),
    ("grain", "tags:remote"),
    ("grain", "tags:0:solar"),
    ("grain", "site:region:north"),
    ("grain", "site:grid:cell:12"),
    ("grain", "site:region"),
    ("grain", "site:*"),
    ("grain", "modems:kind:lora"),
    ("grain", "armed:true"),
    ("grain", "url:http://depot:8080"),
    ("grain", "a:b|c|colon", "|"),
    ("grain_pcre", "role:(valve|pump)$"),
    ("grain_pcre", "role:PU"),
    ("grain_pcre", "tags:rem.te"),
    ("grain_pcre", r"site:grid:cell:\d+"),
    ("grain_pcre", "a:b/c/col+on", "/"),
    ("pillar", "tier:gold"),
    ("pillar", "tier:G*"),
    ("pillar", "limits:flow:30"),
    ("pillar", "crews:blue"),
    ("pillar", "x:y|z", "|"),
    ("pillar_pcre", "tier:(gold|silver)"),
    ("pillar_pcre", r"limits:flow:3\d"),
    ("ipcidr", "127.0.0.1"),
    ("ipcidr", "127.0.0.0/8"),
    ("compound", "pump-*"),
    ("compound", "G@role:pump and I@tier:gold"),
    ("compound", "G@role:valve or I@tier:gold"),
    ("compound", "not G@role:valve"),
    ("compound", "pump-* and not valve-*"),
    ("compound", "pump-* not valve-*"),
    ("compound", "pump-* or valve-* and tank-*"),
    ("compound", "not valve-* and pump-*"),
    ("compound", "( valve-* or pump-* ) and not ( tank-* or G@armed:false )"),
    ("compound", rf"E@pump-\d+ and L@other,{ID} and S@127.0.0.0/8"),
    ("compound", "P@role:p.mp and J@tier:g.ld"),
    ("compound", "G|@a:b|c|colon and I|@x:y|z"),
    ("compound", "P/@a:b/c/col+on and J/@limits/flow/3."),
    ("compound", "N@pumps and I@tier:gold"),
    ("nodegroup", "pumps"),
    ("nodegroup", "listed"),
    ("nodegroup", "nested"),
]
NOT_MATCHING = [
    ("glob", "pump"),
    ("glob", "PUMP-*"),
    ("glob", "pump-?.field"),
    ("glob", "pump-[!0]7*"),
    ("pcre", "field"),
    ("pcre", "pump$"),
    ("list", ["other", "pump-07"]),
    ("list", "pump-*"),
    ("list", f"other,{ID}x"),
    ("grain", "role:valve"),
    ("grain", "role:pum"),
    ("grain", "role"),
    ("grain", "ROLE:pump"),
    ("grain", "absent:*"),
    ("grain", "tags:mains"),
    ("grain", "tags:1:solar"),
    ("grain", "site:north"),
    ("grain", "armed:false"),
    ("grain", "tier:gold"),
    ("grain", "role:pump", "|"),
    ("grain_pcre", "role:ump"),
    ("pillar", "tier:silver"),
    ("pillar", "role:pump"),
    ("pillar_pcre", "tier:old"),
    ("ipcidr", "203.0.113.7"),
    ("ipcidr", "203.0.113.0/24"),
    ("ipcidr", "2001:db8::/32"),
    ("ipcidr", "not-an-address"),
    ("compound", "G@role:pump and I@tier:silver"),
    ("compound", "not pump-*"),
    ("compound", "pump-* not G@role:pump"),
    ("compound", "( pump-* or valve-* ) and tank-*"),
    ("compound", "not pump-* and valve-*"),
    ("compound", "X@pump-*"),
    ("nodegroup", "valves"),
    # Bad syntax matches nothing.
    ("compound", "pump-* and"),
    ("compound", "or pump-*"),
    ("compound", "pump-* or or pump-*"),
    ("compound", "pump-* pump-*"),
    ("compound", "( pump-*"),
    ("compound", "pump-* )"),
    ("compound", "(pump-*)"),
    ("grain_pcre", "role:(pump"),
]


@pytest.fixture(scope="module")
def master():
    # An ordinary master keeps back a job that it thinks will match nobody. A master of masters
    # cannot know, so it leaves the decision to the minion.
    with Master(order_masters=True, nodegroups=NODEGROUPS) as master:
        yield master.start()


@pytest.fixture(scope="module")
def minion(master, minion_class):
    with minion_class(master, id=ID, grains=GRAINS, pillar=PILLAR) as minion:
        yield minion.start()


def ping(master, tgt_type, target, delimiter=None):
    extra = {"delimiter": delimiter} if delimiter else {}
    return master.publish(target, "test.ping", tgt_type=tgt_type, **extra)


@pytest.mark.parametrize("case", MATCHING, ids=str)
def test_matches(master, minion, case):
    assert ping(master, *case).wait(ID).value is True


@pytest.mark.slow
@pytest.mark.known_difference("Salt ignores the delimiter of this one type", fails_on="stock")
def test_pillar_pcre_takes_a_delimiter(master, minion):
    assert ping(master, "pillar_pcre", "limits/flow/3.", "/").wait(ID, timeout=30).value is True


@pytest.fixture(scope="module")
def unmeant_jobs(master, minion):
    """The jobs of NOT_MATCHING, once the minion has had every chance to answer them."""
    jobs = {str(case): ping(master, *case) for case in NOT_MATCHING}
    # Publishes arrive in order, and the pause lets a job that did start finish first.
    minion.run("test.sleep", 1)
    assert minion.run("saltutil.running") == []
    return jobs


@pytest.mark.parametrize("case", NOT_MATCHING, ids=str)
def test_does_not_match(master, unmeant_jobs, case):
    job = unmeant_jobs[str(case)]
    assert master.events.find(f"salt/job/{job.jid}/publish"), "the master sent nothing"
    assert job.returns() == []


def test_a_bad_regular_expression_leaves_the_minion_answering(master, minion):
    job = ping(master, "pcre", "(pump")
    assert minion.run("test.ping") is True
    assert job.returns() == []


def test_of_two_minions_only_the_one_meant_answers(master, minion, make_minion):
    valve = make_minion(master, id="valve-01", grains={"role": "valve"}).start()
    for_valves = ping(master, "nodegroup", "valves")
    for_both = ping(master, "grain_pcre", "role:pump|valve")
    assert set(for_both.wait_all()) == {minion.id, valve.id}
    for_valves.wait(valve.id)
    assert [answer.load["id"] for answer in for_valves.returns()] == [valve.id]


def test_the_salt_command_reaches_a_minion_by_a_compound_target(master, minion):
    target = "G@site:region:north and I@crews:red"
    done = master.cli("salt", "--out=json", "--timeout=60", "-C", target, "test.ping")
    assert json.loads(done.stdout) == {ID: True}

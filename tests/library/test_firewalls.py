"""`iptables` and `nftables`, with the real programs in the machines' own network namespaces."""

import pytest

from files.support import template_of
from library.support import library_twins
from states.twin_machines import changed, failed, state

SNAPSHOT = """
{ iptables-save; ip6tables-save; nft --stateless list ruleset; } 2>/dev/null | grep -v '^#' || :
grep -rv '^#' /srv /etc/iptables /etc/nftables 2>/dev/null | sort || :
"""
RESET = "nft flush ruleset; rm -rf /srv/* /etc/iptables /etc/nftables"


@pytest.fixture(scope="module")
def booted():
    filters = {"iptables.save_filters": ["^-A DOCKER", "("]}
    with library_twins("true", SNAPSHOT, **filters) as twins:
        yield twins


@pytest.fixture
def twins(booted):
    booted.sh(RESET)
    return booted


def same_calls(twins, module, calls):
    """Results go by the text of the call, so one that is repeated differs by a space."""
    twins.write("/tmp/calls", template_of([f"{module}.{call}" for call in calls]))
    results = twins.same("slsutil.renderer", "/tmp/calls")
    twins.check_alike()
    return list(results.values())


def pinch_calls(twins, module, calls):
    twins.pinch_machine.write("/tmp/calls", template_of([f"{module}.{call}" for call in calls]))
    outcome = twins.oracle.pinch("slsutil.renderer", "/tmp/calls")
    assert outcome.value, outcome.stderr
    return list(outcome.value.values())


def ipt(function="append", chain="INPUT", **arguments):
    """An underscore in a keyword stands for a hyphen, unless it is at the end."""
    arguments = {key.replace("_", "-").rstrip("-"): value for key, value in arguments.items()}
    return state(f"iptables.{function}", chain=chain, **arguments)


def nft(function="append", table="wall", chain="input", **arguments):
    arguments = {key.rstrip("_"): value for key, value in arguments.items()}
    return state(f"nftables.{function}", table=table, chain=chain, **arguments)


def test_iptables_states(twins):
    twins.sh("""
        iptables -N old; iptables -A old -j DROP
        iptables -A INPUT -p tcp --dport 21 -j ACCEPT; iptables -A INPUT -p udp -j ACCEPT
    """)
    listed = [
        {"name": f"port {port}", "chain": "OUTPUT", "proto": "udp", "dport": port, "j": "DROP"}
        for port in (7, 9)
    ]
    first, second = twins.converge({
        "pumps": state("iptables.chain_present"),
        "old": state("iptables.chain_absent"),
        "ssh": ipt(match="state", connstate="NEW", proto="tcp", dport=22, jump="ACCEPT"),
        "web": ipt(protocol="tcp", dports=[80, 443], comment="it's $HOME; ok", target="pumps"),
        "others": ipt(source="! 10.0.0.0/8", if_="not eth0", jump="LOG", log_prefix="odd one: "),
        "nat": ipt(chain="POSTROUTING", table="nat", of="wlan0", jump="MASQUERADE"),
        "six": ipt(family="ipv6", protocol="ipv6-icmp", jump="ACCEPT", save=True),
        "first": ipt("insert", position=1, if_="lo", jump="ACCEPT"),
        "late": ipt("insert", position=-1, source="10.1.2.3", jump="DROP"),
        "ftp": ipt("delete", protocol="tcp", dport=21, jump="ACCEPT"),
        "listed": state("iptables.append", rules=listed),
        "bad": ipt(jump="NOWHERE"),
        "bad-insert": ipt("insert", position=99, jump="RETURN"),
        "bad-policy": ipt("set_policy", policy="MAYBE"),
        "closed": ipt("set_policy", chain="FORWARD", policy="DROP", save="/srv/policy"),
        "afresh": state("iptables.flush", table="mangle"),
        "last": ipt(chain="pumps", jump="RETURN", save="/srv/deep/rules"),
    })  # fmt: skip
    assert failed(first) == failed(second) == {"bad", "bad-insert", "bad-policy"}
    assert changed(first) == set(first) - failed(first)
    assert changed(second) == {"afresh"}
    assert "NOWHERE" in first["bad"]["warnings"][0]
    twins.sh("touch /etc/iptables/rules.v4")
    resaved = twins.apply({
        "ssh": ipt(match="state", connstate="NEW", proto="tcp", dport=22, jump="ACCEPT", save=True),
        "udp": ipt("delete", protocol="udp", jump="ACCEPT", save=True),
        "top": ipt("delete", position=1),
    })  # fmt: skip
    assert "Saved iptables rule" in resaved["ssh"]["comment"]


def test_iptables_functions(twins):
    keywords = [
        "match='recent,tcp', name_='ssh', set='', syn=None, proto='not tcp', sport='1:9'",
        "match='policy', proto='esp', dir='in', **{'match-set': ['a src', '! b dst']}",
        "protocol='udp', sports='!53,123', dports=[1, 'not 2'], set='c src', name='x', order=1",
        "jump='DNAT', random='', d='10.0.0.1', **{'to-destination': '10.0.0.2:80'}",
        "dports=[1]",
        "'nat', 'OUTPUT', 'I', 3, True, 'ipv6', jump='ACCEPT'",
        "chain='INPUT', command='delete', full=True, comment='a b'",
        "full=True",
    ]
    rule = "'filter', 'pumps', rule='! -s 10.0.0.0/8 -p tcp ! --syn -m comment --comment \"a b\"'"
    flags = "'filter', 'pumps', 1, '-p tcp --dport 1:9 --tcp-flags SYN,ACK SYN -j LOG --log-uid'"
    results = same_calls(twins, "iptables", [
        *(f"build_rule({arguments})" for arguments in keywords),
        *("version()", "new_chain(chain='pumps')", "new_chain('filter', 'pumps')", "new_chain()"),
        *(f"check({rule})", f"append({rule})", f"append({rule} )", f"check({rule} )"),
        *(f"insert({flags})", f"insert({flags} )", "insert(chain='pumps')", "check(chain='a')"),
        *("new_chain(chain='DOCKER')", "append(chain='DOCKER', rule='-j DROP')", "save()"),
        *("set_policy(chain='FORWARD', policy='DROP')", "get_policy(chain='FORWARD')"),
        *("get_saved_policy(chain='FORWARD')", "get_policy(chain='none')", "get_saved_rules()"),
        *("check_chain(chain='pumps')", "check_chain(chain='pump')", "delete_chain(chain='pumps')"),
        *(f"delete({rule})", f"delete({rule} )", "delete('filter', 'pumps', 1, '-j DROP')"),
        *("flush(chain='DOCKER')", "delete_chain(chain='DOCKER')", "get_rules()"),
    ])  # fmt: skip
    assert results[-1]["filter"]["pumps"]["rules"][0]["tcp-flags"] == ["SYN,ACK SYN"]
    assert "-A DOCKER" not in twins.pinch_machine.sh("cat /etc/iptables/rules.v4")


def test_iptables_where_salt_does_harm(twins):
    machine = twins.pinch_machine
    machine.sh("""
        iptables -N used; iptables -A used -j DROP; iptables -A FORWARD -j used
        iptables -A INPUT -p tcp --dport 22 -j ACCEPT; touch /srv/file
    """)
    ssh = ipt(protocol="tcp", dport=22, jump="ACCEPT", save=True)
    assert twins.apply_with_pinch({"ssh": ssh}, test=True)["ssh"]["result"] is None
    assert not machine.path("/etc/iptables").exists()
    listed = [{"name": name, "chain": "OUTPUT", "jump": name} for name in ("NOWHERE", "ACCEPT")]
    results = twins.apply_with_pinch({
        "ssh": ssh,
        "moved": ipt("delete", position=1, protocol="tcp", dport=21, jump="ACCEPT"),
        "quoted": ipt(if_="notebook0", comment='a" -j DROP "\\', jump="ACCEPT"),
        "used": state("iptables.chain_absent"),
        "INPUT": state("iptables.chain_absent"),
        "listed": state("iptables.append", rules=listed),
        "family": ipt(family="inet6", jump="DROP"),
        "option": ipt("flush", chain="-Z"),
        "empty": ipt(),
        "unsaved": ipt(chain="used", jump="RETURN", save="/srv/file/rules"),
    })  # fmt: skip
    assert set(results) - failed(results) == {"ssh", "moved", "quoted"}
    assert changed(results) == {"quoted", "listed", "unsaved"}
    assert "a rule of FORWARD leads to it" in results["used"]["comment"]
    assert "--dport 22" in machine.sh("cat /etc/iptables/rules.v4")
    assert machine.sh("iptables -S | grep '^-A'").splitlines() == [
        "-A INPUT -p tcp -m tcp --dport 22 -j ACCEPT",
        r'-A INPUT -i notebook0 -m comment --comment "a\" -j DROP \"\\" -j ACCEPT',
        "-A FORWARD -j used",
        "-A OUTPUT -j ACCEPT",
        "-A used -j DROP",
        "-A used -j RETURN",
    ]
    machine.write("/srv/torn", "*filter\n:INPUT ACCEPT [0:0]\n-A OTHER -j DROP\n")
    assert "/srv/torn, line 3" in twins.oracle.pinch("iptables.get_saved_rules", "/srv/torn").stderr


def test_nftables_states(twins):
    twins.sh("nft 'add table ip6 old; add table full; add chain full a; add rule full a drop'")
    hook = {"table_type": "filter", "hook": "input", "priority": 0}
    first, second = twins.converge({
        "wall": state("nftables.table_present"),
        "old": state("nftables.table_absent", family="ipv6"),
        "input": state("nftables.chain_present", table="wall", **hook),
        "lost": state("nftables.chain_present", table="none"),
        "ssh": nft(proto="tcp", dport=22, source="10.0.0.0/8", jump="accept"),
        "known": nft(match="state", connstate="established", jump="accept"),
        "first": nft("insert", position=0, proto="udp", sport="60:70", jump="drop"),
        "gone": nft("delete", proto="tcp", dport=21, jump="accept"),
        "bad": nft(jump="nonsense here"),
        "afresh": state("nftables.flush", table="full", chain="a"),
        "missing": state("nftables.flush", table="none"),
        "excused": state("nftables.flush", table="none", ignore_absence=True),
        "saved": nft(destination="10.1.2.3", jump="drop", save=True),
    })  # fmt: skip
    assert failed(first) == failed(second) == {"lost", "bad", "missing"}
    assert changed(first) == set(first) - failed(first) - {"gone"}
    assert changed(second) == {"afresh", "excused"}
    assert "Error: " in first["bad"]["warnings"][0]
    closed = {"closed": nft("set_policy", policy="DROP", save=True, save_filename="/srv")}
    assert changed(twins.apply(closed, test=True)) < changed(twins.apply(closed))
    assert not changed(twins.apply_with_pinch(closed))


def test_nftables_functions(twins):
    keywords = [
        "proto='tcp', dports='22,443,80', sport='1:9', of='eth0', counter=True, target='accept'",
        "family='ipv6', saddr='::1', daddr='::2', pkttype='host', **{'icmpv6-type': 'a,b'}",
        "j='snat to', **{'to-source': '10.0.0.1', 'reject-with': 'tcp reset', 'to-port': 80}",
        "'wall', 'input', 'insert', 3, 'True', jump='drop'",
        "'wall', 'input', 'add', full='True', jump='drop', **{'if': 'lo'}",
        "'wall', full='True'",
    ]
    rule = "'wall', 'input', rule='tcp dport 22 accept'"
    results = same_calls(twins, "nftables", [
        *(f"build_rule({arguments})" for arguments in keywords),
        *("version()", "get_rules()", "check_table()", "check_table('wall')", f"check({rule})"),
        *("new_table('wall')", "new_table('wall' )", "new_table('both', 'inet')"),
        # The handles of tables depend on what a machine has been through.
        "list_tables() | map(attribute='name') | list",
        *("new_chain('wall', 'input', 'filter', 'input', -5)", "new_chain('wall', 'input')"),
        *("new_chain('wall', 'spare', hook='input')", "new_chain('wall', 'spare')"),
        *(f"append({rule})", f"append({rule} )", f"check({rule} )", f"get_rule_handle({rule})"),
        *("insert('wall', 'input', 3, 'udp dport 53 drop')", "append('wall', 'none', 'drop')"),
        *("set_policy('wall', 'input', 'drop')", "set_policy('wall', 'spare', 'drop')"),
        *("check_chain('wall', 'spare')", "delete_chain('wall', 'spare')", "check_chain('a', 'b')"),
        *("get_rules_json()[2:]", "get_rules('ip')", "save()", "get_saved_rules()"),
        "flush('wall')",
        *("delete('wall', 'input', 1, 'drop')", "delete_table('both', 'inet')", "flush('both')"),
    ])  # fmt: skip
    assert {"result": True, "handle": "3"} in results


def test_nftables_where_salt_fails(twins):
    machine = twins.pinch_machine
    machine.sh("""nft '
        table ip wall {
            set friends { type ipv4_addr; elements = { 10.0.0.1 }; }
            chain used { drop; }
            chain spare { drop; }
            chain input {
                type filter hook input priority 0;
                ip saddr 10.0.0.0/8 tcp dport 22 accept; tcp dport 21 accept; jump used
            }
        }'
    """)
    states = {
        "wider": nft(proto="tcp", dport=22, jump="accept", comment="ssh"),
        "reworded": nft(if_="lo", counter=True, proto="tcp", dports="80,443", jump="jump used"),
        "named": nft(source="@friends", connstate="new,established", jump="accept"),
        "ftp": nft("delete", proto="tcp", dport=21, jump="accept", save="/srv/rules"),
        "spare": state("nftables.chain_absent", table="wall"),
        "used": state("nftables.chain_absent", table="wall"),
        "wal": state("nftables.table_present"),
        "second": nft(jump="accept; flush ruleset"),
        "a;b": state("nftables.table_present"),
        "portless": nft(dport=22, jump="accept"),
        "all": nft(proto="udp", counter=True, jump="drop"),
    }
    before = machine.sh(SNAPSHOT)
    twins.apply_with_pinch(states, test=True)
    assert machine.sh(SNAPSHOT) == before
    first, second = twins.apply_with_pinch(states), twins.apply_with_pinch(states)
    assert failed(first) == failed(second) == {"used", "second", "a;b", "portless", "all"}
    assert "stop all packets" in first["all"]["comment"]
    assert changed(first) == set(first) - failed(first) and not changed(second)
    assert "'comment' is not part of the rule" in second["wider"]["warnings"][0]
    assert "drop" in machine.sh("nft list chain wall used")
    assert "dport 21" not in machine.sh("nft --check -f /srv/rules; cat /srv/rules")
    policy, found = pinch_calls(twins, "nftables", [
        "get_policy('wall', 'input')", "get_rule_handle('wall', 'input', 'jump used')",
    ])  # fmt: skip
    assert policy == "accept"
    by_handle = {"jump": nft("delete", position=found["handle"])}
    assert changed(twins.apply_with_pinch(by_handle))
    assert not changed(twins.apply_with_pinch(by_handle))
    deleted, again = pinch_calls(twins, "nftables", [
        "delete('wall', 'used', rule='drop')", "delete('wall', 'used', rule='drop' )",
    ])  # fmt: skip
    assert deleted["result"] and "does not exist" in again["comment"]

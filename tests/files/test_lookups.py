"""`dnsutil`, `dig`, `netaddress` and `sysctl`, which templates read."""

import json
import os
import subprocess

import pytest

from files.support import template_of
from harness import Oracle, pinch_command, salt_program

#: Prints what `dig +short` does for a small zone, and asks no server.
DIG = r"""#!/bin/sh
shift
case "$*" in
*@silent) echo ';; no servers could be reached'; exit 9 ;;
'www.plant.test A') printf 'pump.plant.test.\n192.0.2.7\n192.0.2.8\n' ;;
'www.plant.test A @inner') echo 10.0.0.7 ;;
'www.plant.test AAAA') printf 'pump.plant.test.\n2001:db8::7\n' ;;
'www.plant.test CNAME' | 'plant.test NS' | '-x 192.0.2.7') echo pump.plant.test. ;;
'pump.plant.test. A') echo 192.0.2.7 ;;
'plant.test MX') echo 10 pump.plant.test. ;;
'plant.test TXT') echo '"v=spf1 ip4:192.0.2.0/24 -ip4:10.0.0.1 include:old.test mx ~all"' ;;
'old.test SPF') echo '"v=spf1 redirect=new.test"' ;;
'new.test TXT') echo '"v=spf1 +ip6:2001:db8::/32 ip4:bad"' ;;
'circle.test TXT') echo '"v=spf1 include:circle.test"' ;;
esac
"""


@pytest.fixture(scope="module")
def with_dig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "dig").write_text(DIG)
    (folder / "dig").chmod(0o755)
    with Oracle(env={"PATH": f"{folder}:{os.environ['PATH']}"}) as oracle:
        yield oracle


def written(calls, folder):
    (template := folder / "calls").write_text(template_of(calls))
    return template


def test_records_are_read_as_stock_salt_reads_them(with_dig, tmp_path):
    both = [
        *("A('www.plant.test')", "A('www.plant.test', 'inner')", "AAAA('www.plant.test')"),
        *(f"{kind}('{name}.test')" for kind in ("NS", "MX", "SPF") for name in ("plant", "no")),
        *("NS('plant.test', False)", "MX('plant.test', True)"),
        *(f"check_ip({ip!r})" for ip in ("::1", "::/7", "10.0.0.0/8", "10.0.0.0/0", "pump", 1)),
    ]
    only_dig = ["CNAME('www.plant.test')", "PTR('192.0.2.7')", "TXT('plant.test')", "TXT('no')"]
    only_dig += [f"{kind}('www.plant.test')" for kind in ("a", "aaaa", "cname")]
    only_dig += ["ptr('192.0.2.7')", *(f"{kind}('plant.test')" for kind in ("ns", "mx", "spf"))]
    calls = [*(f"dig.{call}" for call in both + only_dig), *(f"dnsutil.{call}" for call in both)]
    results = with_dig.same("slsutil.renderer", written(calls, tmp_path))
    assert results["dig.SPF('plant.test')"] == ["192.0.2.0/24", "2001:db8::/32"]
    for function in "dig.A", "dnsutil.A":
        assert with_dig.same(function, "www.plant.test", nameserver="silent") == []


def test_dnsutil_outlives_a_disabled_dig(make_minion):
    minion = make_minion(disable_modules=["dig"])
    assert "127.0.0.1" in minion.call("dnsutil.A", "127.0.0.1").stdout
    assert minion.call("dig.check_ip", "::1").returncode != 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("dig.A", "host=-f/etc/hosts"), "is not a name in DNS"),
        (("dig.SPF", "circle.test"), "100 SPF records"),
        (("sysctl.get", "name=no.such=1"), "not the name of a parameter"),
        (("netaddress.list_cidr_ips", "10.0.0.0/8"), "more than 65536 addresses"),
        (("netaddress.list_cidr_ips", "10.0.0.0/33"), "'10.0.0.0/33' does not appear"),
    ],
)
def test_bad_input_is_named(with_dig, words, complaint):
    outcome = with_dig.pinch(*words)
    assert complaint in outcome.stderr
    assert outcome.status != 0


def test_addresses_without_dig(oracle, tmp_path):
    (hosts := tmp_path / "hosts").write_text("127.0.0.7 pump.test\nfd00::7 pump.test\n")
    setup = f"""
        ip link set lo up
        mount --bind {hosts} /etc/hosts
        while dig=$(which dig); do mount --bind /dev/null "$dig"; done
        exec "$@"
    """
    calls = [f"dnsutil.{kind}('{name}.test')" for kind in ("A", "AAAA") for name in ("pump", "no")]

    def run(program, minion, *words):
        namespace = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", setup, "sh"]
        command = [*namespace, *program, "-c", minion.config.path, "--out=json", *words]
        return subprocess.run(command, capture_output=True, text=True)

    pinch = [*pinch_command(), "call"], oracle.pinch_minion
    unknown = "Unable to resolve no.test"
    for side in pinch, ([salt_program("salt-call")], oracle.stock_minion):
        results = json.loads(run(*side, "slsutil.renderer", written(calls, tmp_path)).stdout)
        assert list(results["local"].values()) == [["127.0.0.7"], unknown, ["fd00::7"], unknown]
    assert "needs the program dig" in run(*pinch, "dnsutil.MX", "pump.test").stderr


def test_kernel_parameters(oracle, tmp_path):
    (settings := tmp_path / "conf").write_text("# a = 1\n vm.swappiness = 10 \r\nb=c=d\nstray\n")
    calls = [
        *(f"sysctl.get('{name}')" for name in ("kernel.ostype", "kernel/printk")),
        *(f"sysctl.show('{path}')" for path in (settings, tmp_path / "missing")),
        *("sysctl.show()['kernel.printk']", "sysctl.default_config()"),
    ]
    results = oracle.same("slsutil.renderer", written(calls, tmp_path))
    assert results["sysctl.get('kernel.ostype')"] == "Linux"
    assert "cannot stat" in oracle.same("sysctl.get", "no.such")


def test_the_addresses_of_a_network(make_minion, tmp_path):
    # Stock Salt has this module only beside the netaddr library, which it does not install.
    expected = {
        "list_cidr_ips('10.0.0.5/30')": ["10.0.0.4", "10.0.0.5", "10.0.0.6", "10.0.0.7"],
        "list_cidr_ips('fd00::/127')": ["fd00::", "fd00::1"],
        "list_cidr_ips_ipv6('10.0.0.4/31')": ["::ffff:10.0.0.4", "::ffff:10.0.0.5"],
        "cidr_netmask('10.0.0.5/20')": "255.255.240.0",
        "cidr_broadcast('10.0.0.5/20')": "10.0.15.255",
        "cidr_broadcast('10.0.0.5/31')": "None",
        "cidr_broadcast('fd00::/126')": "fd00::3",
    }
    template = written([f"netaddress.{call}" for call in expected], tmp_path)
    printed = make_minion().call("--out=json", "slsutil.renderer", str(template)).stdout
    assert list(json.loads(printed)["local"].values()) == list(expected.values())

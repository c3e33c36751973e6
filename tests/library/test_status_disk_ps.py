"""The modules `status`, `disk` and `ps`, beside stock Salt, with counters that stand still."""

import pytest

from harness import wait_for
from harness.ports import free_port
from library.support import library_twins
from states.twin_machines import changed, failed, state

SETUP = r"""
for name in stat meminfo vmstat diskstats cpuinfo; do
    cat /proc/$name > /root/$name && mount --bind /root/$name /proc/$name
done
mkdir -p /srv/small '/srv/two words'
mount -t tmpfs -o size=1m,nr_inodes=100 small /srv/small
mount -t tmpfs -o size=1m 'my disk' '/srv/two words'
mkdir /srv/small/folder
head -c 256k /dev/zero > /srv/small/file
useradd pump
cp /bin/sleep /usr/local/bin/pump-with-a-long-name
cat > /root/listen.py <<'END'
import ctypes, socket, time
ctypes.CDLL(None).prctl(15, b"lis (ten")
kept = socket.create_server(("127.0.0.1", 7007)), open("/root/log", "a")
time.sleep(999)
END
printf '[7] [00042] [ts/0] [%-8s] [%-12s] [%-20s] [%-15s] [2024-01-02T03:04:05,000000+00:00]\n' \
    pump pts/0 desk.test 0.0.0.0 | utmpdump -r > /run/utmp 2> /dev/null
"""
START = "systemd-run -q -u {0} {1}; systemctl show -P MainPID {0}"

#: What these programs print on hardware that the machine lacks.
STAND_INS = {
    "w": "pump     pts/0     09:15    3:02   0.10s  0.05s less /var/log/syslog\n",
    "blockdev": "0\n62333952\n512\n512\n512\n0\n0\n1024\n62333952\n31914983424\n256\n256\n",
    "hdparm": "\n/dev/sda:\n max sectors   = 900/1000, HPA is enabled\n readahead     = 256 (on)\n"
    " drive state is:  active/idle\n geometry      = 121/255/63, sectors = 1000, start = 0\n",
    "smartctl": "=== START ===\nID# ATTRIBUTE_NAME FLAG VALUE RAW_VALUE\n"
    "  5 Reallocated_Sector_Ct 0x0033 100 0\n194 Temperature 0x0022 064 36 (Min/Max 20/45)\n"
    "200 Pair 0x0022 001 3 4\n\nend\n",
    "iostat": "Linux\n\n"
    + "".join(
        f"avg-cpu:  %user %idle\n  {n}.25 9{n}.10\n\nDevice: r/s w/s\nsda 0.0{n} 7.00\n\n"
        for n in (1, 2)
    ),
    "lsof": "COMMAND PID\nsshd 7\n",
    "netstat": "tcp 0 0 :22 LISTEN 7/sshd\ntcp 0 0 :80 LISTEN 8/nginx\n",
}


@pytest.fixture(scope="module")
def twins():
    options = {"status.meminfo.custom": ["MemTotal", "Nothing"]}
    with library_twins(SETUP, "ls /srv/small", **options) as twins:
        for name, text in STAND_INS.items():
            script = f"#!/bin/sh\necho \"$*\" >> /root/{name}.log\ncat <<'END'\n{text}END\n"
            twins.write(f"/usr/local/sbin/{name}", script, 0o755)
        yield twins


@pytest.fixture
def oracle(twins):
    return twins.oracle


def both(oracle, function, *args, **kwargs):
    """Pinch's value, then stock Salt's."""
    outcomes = oracle.pinch(function, *args, **kwargs), oracle.stock(function, *args, **kwargs)
    assert all(outcome.value is not None for outcome in outcomes), outcomes
    return [outcome.value for outcome in outcomes]


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(item) for item in value] if isinstance(value, list) else type(value)


def start(machine, unit, command):
    pid = machine.sh(START.format(unit, command)).strip()
    is_asleep = f"grep -qs -e nanosleep -e hrtimer /proc/{pid}/wchan"
    wait_for(lambda: machine.run("sh", "-c", is_asleep).returncode == 0, f"{unit} to start")
    return pid


@pytest.mark.parametrize(
    "call",
    [
        *(f"status.{name}" for name in ("cpuinfo", "cpustats", "diskstats", "meminfo", "vmstats")),
        *(f"status.{name}" for name in ("netdev", "nproc", "version", "w", "custom")),
        "status.diskusage /srv/small /nowhere devpt?",
        "status.time %%f%Y%z",
        "disk.percent /srv/small",
        "disk.percent /nowhere",
        "disk.dump /dev/sda",
        "disk.dump /dev/sda [getro,getra]",
        "disk.tune /dev/sda read-ahead=256 read-write=True",
        "disk.hdparms sda",
        "disk.hpa sda",
        "disk.smart_attributes sda",
        "disk.smart_attributes sda [194] [raw_value]",
        "disk.iostat 1 2",
        *(f"ps.{name}" for name in ("cpu_times", "virtual_memory", "swap_memory", "num_cpus")),
        *(f"ps.{name}" for name in ("total_physical_memory", "boot_time", "get_users")),
        *(f"ps.{name}" for name in ("disk_io_counters", "network_io_counters", "cpu_percent")),
        "ps.boot_time %Y-%m-%dT%H:%M",
        "ps.cpu_times True",
        "ps.cpu_percent 0.01 True",
        "ps.disk_partitions",
        "ps.disk_partitions True",
        "ps.disk_usage /srv/small",
        "ps.network_io_counters lo",
        "ps.network_io_counters nothing",
        "ps.disk_io_counters nothing",
        "ps.lsof sshd",
        "ps.netstat sshd",
    ],
)
def test_the_same_answer(oracle, call):
    oracle.same(*call.split())


def test_figures_that_move(oracle):
    ours, theirs = both(oracle, "status.all_status")
    for name in "loadavg", "uptime":
        assert shape(ours[name]) == shape(theirs[name])
    assert ours.keys() == theirs.keys()
    assert abs(ours["uptime"]["since_t"] - theirs["uptime"]["since_t"]) <= 1
    assert ours["uptime"]["users"] == theirs["uptime"]["users"]
    for protocol, counters in theirs["netstats"].items():
        assert list(ours["netstats"][protocol])[:-1] == list(counters)
    assert ours["diskusage"].keys() - theirs["diskusage"].keys() == {"/srv/two words"}
    for call in ["disk.usage"], ["disk.usage", "lT"], ["disk.inodeusage"], ["disk.percent"]:
        ours, theirs = both(oracle, *call)
        assert ours["/srv/small"] == theirs["/srv/small"] and "/srv/two words" in ours
    assert shape(oracle.pinch("ps.disk_partition_usage", True).value[0]) == shape(
        {**oracle.same("ps.disk_partitions", True)[0], **oracle.same("ps.disk_usage", "/srv/small")}
    )
    assert oracle.pinch("disk.usage", "h").value["/srv/two words"]["filesystem"] == "my disk"


def test_processes(twins, oracle):
    pid = start(twins.pinch_machine, "listen", "python3 /root/listen.py")
    ours, theirs = both(oracle, "ps.proc_info", pid)
    # The share of a library's pages depends on who else has it mapped.
    for name in "memory_maps", "memory_full_info":
        assert shape(ours[name]) == shape(theirs[name])
        for info in ours, theirs:
            info[name] = [row[:3] for row in info[name]] if "maps" in name else info[name][:7]
    assert ours == theirs
    assert ours["name"] == "lis (ten" and ours["net_connections"] and ours["open_files"]
    oracle.same("ps.proc_info", pid, ["name", "ppid"])
    assert oracle.same("ps.pgrep", "s (t") == [int(pid)]
    assert oracle.same("ps.pgrep", r"liste[n]\.py$", full=True, pattern_is_regex=True)
    assert oracle.same("status.pid", "liste[n].py") == pid
    for name, (line,), count in both(oracle, "ps.psaux", "liste[n].py"):
        assert (name, line.split()[1], count) == ("liste[n].py", pid, "1 occurrence(s).")
    ours, theirs = (line.split() for _, (line,) in both(oracle, "ps.ss", ":7007"))
    assert ours == theirs
    assert oracle.pinch("status.pid", "listen.py").value == pid
    for answer in both(oracle, "status.procs"):
        assert answer[pid] == {"user": "root", "cmd": "/usr/bin/python3 /root/listen.py"}
    for answer in both(oracle, "ps.status", "sleeping"):
        assert {"pid": int(pid), "name": "lis (ten"} in answer
    assert all(int(pid) in answer for answer in both(oracle, "ps.get_pid_list"))
    ours, theirs = ({it["pid"]: it for it in top} for top in both(oracle, "ps.top", 99, 0))
    assert ours[int(pid)] == theirs[int(pid)]
    assert oracle.pinch("ps.kill_pid", pid, 9).value is True


def test_signals(twins, oracle):
    program = "pump-with-a-long-name"
    for number, call in enumerate([oracle.stock, oracle.pinch]):
        pid = int(start(twins.pinch_machine, f"pump{number}", f"--uid=pump {program} 999"))
        assert call("ps.pkill", program, user="root").value is None
        assert call("ps.pkill", program, user="pump", signal=9).value == {"killed": [pid]}
        wait_for(lambda: oracle.pinch("ps.pgrep", program).value is None, "it to end")
        assert call("ps.kill_pid", pid).value is False
    assert oracle.pinch("ps.pkill", "only-in-these-arguments", full=True).status == 0


def test_the_states(twins):
    first, _ = twins.converge(
        {
            "within": state("disk.status", name="/srv/small", minimum="10%", maximum=90),
            "above": state("disk.status", name="/srv/small", maximum="10%"),
            "below": state(
                "disk.status", name="/srv/small", minimum="900 KB", absolute=True, free=True
            ),
            "folder": state("disk.status", name="/srv/small/folder", maximum=10),
            "missing": state("disk.status", name="/nowhere"),
            "bounds": state("disk.status", name="/", minimum=200, maximum=100),
            "load": state("status.loadavg", name="5-min", maximum=999),
            "period": state("status.loadavg", name="2-min"),
            "order": state("status.loadavg", name="1-min", minimum=2, maximum=1),
            "running": state("status.process", name="systemd-journald"),
            "stopped": state("status.process", name="no-such-daemon"),
            "gone": state("process.absent", name="no-such-daemon"),
        }
    )
    assert first.keys() - failed(first) == {"within", "load", "running", "gone"}

    pid = int(start(twins.pinch_machine, "doomed", "sleep 987"))
    absent = {"gone": state("process.absent", name="sleep 987")}
    forecast = twins.apply_with_pinch(absent, test=True)
    assert forecast["gone"]["comment"] == "1 processes will be killed"
    assert twins.apply_with_pinch(absent)["gone"]["changes"] == {"killed": [pid]}
    assert not changed(twins.apply(absent))


def test_file_systems_in_images(twins, oracle):
    twins.sh("truncate -s 8M /root/a.img /root/b.img")
    assert twins.same("disk.format", "/root/a.img", inode_size=8192, lazy_itable_init=1, force=True)
    assert twins.same("disk.format", "/root/b.img", "vfat", fat=12)
    twins.sh("e2label /root/a.img 'my data'; truncate -s 16M /root/a.img")
    assert twins.same("disk.resize2fs", "/root/a.img")
    twins.sh("dumpe2fs -h /root/a.img 2>&1 | grep -E '^(Inode|Block) count'")
    assert oracle.same("disk.blkid", "/root/a.img")["/root/a.img"]["LABEL"] == "my data"
    assert twins.same("disk.wipe", "/root/b.img")
    assert twins.same("disk.blkid", "/root/b.img") == {}
    assert oracle.pinch("disk.wipe", "/root/none.img").value is False
    assert oracle.pinch("disk.fstype", "/srv/small").value == "tmpfs"
    assert oracle.pinch("disk.get_fstype_from_path", "/srv/small/new/file").value == "tmpfs"
    oracle.pinch("disk.hpa", "sda", "5%")
    assert twins.pinch_machine.sh("tail -n1 /root/hdparm.log").split()[1:] == ["-Np950", "/dev/sda"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (["disk.usage", "z"], "Invalid flag passed to disk.usage"),
        (["disk.wipe", "device=--all"], "start with '-'"),
        (["disk.format", "/root/none.img", "vfat", "fat=8"], "12, 16 or 32"),
        (["disk.tune", "/dev/sda", "read-ahead=1 --setro"], "Invalid keyword arguments"),
        (["disk.hdparms", "sda", "Y"], "only letters of"),
        (["ps.kill_pid", "0", "0"], "positive integer"),
        (["ps.pkill", "pattern=''", "signal=0"], "every process"),
        (["ps.proc_info", "4000000"], "not found"),
        (["ps.proc_info", "1", "[nmae]"], "invalid attr name 'nmae'"),
    ],
)
def test_bad_input(oracle, call, message):
    outcome = oracle.pinch(*call)
    assert outcome.status != 0 and message in outcome.stderr


def test_the_master(master, make_minion):
    minion = make_minion(master, publish_port=master.publish_port).start()
    assert minion.run("status.master", "127.0.0.1") is True
    assert minion.run("status.master") is None
    assert minion.run("status.ping_master", "127.0.0.1") is True
    assert minion.job("status.ping_master", f"127.0.0.1:{free_port()}").value is False

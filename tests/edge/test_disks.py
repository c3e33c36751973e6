"""An agent whose disk is full or read-only from the start, `sock_dir` and all."""

import shlex
from pathlib import Path

import pytest

from harness import pinch_command, wait_for

# $0 is the minion's root. Its configuration and keys move to the small disk too.
FULL = """
mount -t tmpfs -o size=1M,nr_inodes=40 tmpfs "$0/disk"
cp -a "$0/etc" "$0/disk/etc" && mount --bind "$0/disk/etc" "$0/etc"
mkdir "$0/disk/var" "$0/disk/junk" && mount --bind "$0/disk/var" "$0/var"
cat /dev/zero >"$0/disk/junk/large" 2>/dev/null || :
"""
NO_INODES = """
for number in $(seq 40); do touch "$0/disk/junk/$number" 2>/dev/null || :; done
"""
READ_ONLY = """
mount -o remount,ro "$0/disk"
"""


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(FULL, "No space"), (FULL + NO_INODES, "No space"), (FULL + READ_ONLY, "Read-only")],
    ids=["full", "no_inodes", "read_only"],
)
def test_it_starts_answers_and_can_be_told_to_make_room(make_minion, master, fault, cause):
    wrapper = ["unshare", "--mount", "sh", "-ec", fault + 'exec "$@"']
    options = {"cache_jobs": True, "offline_states": True, "pillar": {"rate": 3}}
    minion = make_minion(master, wrapper=wrapper, **options)
    wrapper.append(str(minion.root))
    for name in ("disk", "var"):
        (minion.root / name).mkdir()
    master.file_roots.write(
        "roomy.sls", {f"{minion.root}/disk/new": {"file.managed": [{"contents": "x"}]}}
    )
    minion.start()
    assert minion.run("pillar.get", "rate", unmask=True) == 3
    assert minion.run("pinch.status")["link"]["state"] == "connected"
    refused = minion.job("state.apply", "roomy")
    assert refused.retcode != 0
    assert cause in str(refused.value)

    minion.run("cmd.run", f"mount -o remount,rw {minion.root}/disk")
    minion.run("file.remove", f"{minion.root}/disk/junk")
    minion.run("state.apply", "roomy")
    status = shlex.join([*pinch_command(), "status", "-c", str(minion.config.path)])
    wait_for(lambda: minion.job("cmd.run", status).retcode == 0, "the control socket", interval=1)
    assert Path(f"/proc/{minion.pid}/root/{minion.root}/disk/new").read_text() == "x\n"

"""64 kbit/s, a round trip of 600 ms and 5% loss, with default settings."""

import os

import pytest

from edge.support import cachedir
from harness import wait_for
from harness.network import GATEWAY, Quality

pytestmark = pytest.mark.slow

POOR = Quality(bits_per_second=64_000, delay=0.3, loss=0.05)
#: Over one chunk of the file server, which takes longer than a dead link is waited for.
SIZE = int(os.environ.get("PINCH_TEST_SLOW_KB", "270")) * 1000


def test_a_large_download_is_not_taken_for_a_dead_link(make_minion, master, network, tmp_path):
    content = os.urandom(SIZE)
    master.file_roots.write("over_a_slow_link", content)
    network.gateway.forward(GATEWAY, master.port, master.publish_port)
    minion = make_minion(master, wrapper=network.wrapper, log_level="debug")
    minion.configure(master=GATEWAY)
    minion.start()
    network.quality = POOR
    job = minion.publish("cp.get_file", "salt://over_a_slow_link", f"{tmp_path}/copy")
    wait_for(job.returns, "the download", timeout=120 + SIZE / 1000)
    assert (tmp_path / "copy").read_bytes() == content
    assert "Trying _serve_file again" not in minion.log


def test_a_return_that_the_master_hangs_up_on_is_cut_and_blocks_nothing(make_minion, master, way):
    # As a 3008 master does after 30 s, which is 250 kB on such a link.
    way.requests.upload_limit = 100_000
    minion = make_minion(master, return_retry_tries=1, **way.options).start()
    large = minion.publish("cmd.run", "yes | head -c 200000")
    assert "too many for the link" in large.wait().value
    assert minion.run("test.echo", "next") == "next"
    (kept,) = cachedir(minion).glob("pinch/outbox/aside/*")
    assert kept.stat().st_size > 199_000

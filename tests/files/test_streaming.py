"""A large file passes through without being held."""

import os
import threading
from pathlib import Path

import pytest

MIB = 1 << 20
SIZE = int(os.environ.get("PINCH_TEST_FILE_MIB", "48")) * MIB


def anonymous_memory(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) * 1024


@pytest.mark.slow
def test_a_large_file_takes_little_memory(master, make_minion, tmp_path):
    source = master.file_roots.write("large", b"")
    os.truncate(source, SIZE)
    minion = make_minion(master).start()
    samples, finished = [], threading.Event()

    def sample():
        while not finished.wait(0.002):
            samples.append(anonymous_memory(minion.pid))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        copy = Path(minion.run("cp.get_file", "salt://large", str(tmp_path)))
    finally:
        finished.set()
        sampler.join()
        source.unlink()
    assert copy.stat().st_size == SIZE
    copy.unlink()
    print(f"{SIZE // MIB} MiB passed with at most {max(samples) / MIB:.1f} MiB of anonymous memory")
    assert max(samples) < 16 * MIB

"""Files, `salt-cp` and the mine, through a real master."""

import base64
import gzip
import os
import random
from pathlib import Path

import pytest

from files.support import BINARY, fill, template_of
from harness import Master, PinchMinion, wait_for

CHUNK = 1024
MIB = 1 << 20


@pytest.fixture(scope="module")
def master():
    """Serves small chunks, and logs each request for a file."""
    with Master(file_buffer_size=CHUNK, log_level="debug") as made:
        fill(made.file_roots, "site")
        yield made.start()


@pytest.fixture(scope="module")
def minion(master):
    functions = {"answer": [{"mine_function": "test.echo"}, "42"], "test.ping": [], "no.such": []}
    with PinchMinion(master, pillar={"mine_functions": functions}) as made:
        yield made.start()


def requests_for(master, path):
    return master.log.count(f"Found file(path: {path};")


def cache_of(minion):
    return minion.root / "var/cache/salt/minion/files/base"


def test_listings(minion):
    assert minion.run("cp.envs") == ["base"]
    assert minion.run("cp.list_master", prefix="site/sub/") == [
        *("site/sub/deep/é x.sls", "site/sub/page.html", "site/sub/up"),
        *("site/sub_link/deep/é x.sls", "site/sub_link/page.html", "site/sub_link/up"),
        "site/subway",
    ]
    assert "site/sub/hollow" in minion.run("cp.list_master_dirs")
    assert minion.run("cp.list_master_symlinks")["site/link"] == "motd"
    assert minion.run("cp.list_master", "nowhere") == []
    assert minion.run("cp.stat_file", "salt://site/run.sh") == "0750"


def test_a_folder_arrives_whole_and_the_cache_is_private(master, minion, tmp_path):
    assert f"{tmp_path}/site/sub/hollow" in minion.run("cp.get_dir", "salt://site", str(tmp_path))
    for name in "binary", "empty", "sub/deep/é x.sls":
        served = master.file_roots.path / "site" / name
        assert (tmp_path / "site" / name).read_bytes() == served.read_bytes()
    assert not any(path.stat().st_mode & 0o77 for path in cache_of(minion).parent.rglob("*"))


def test_odd_and_missing_names(master, minion):
    master.file_roots.write("what?a=b", "asked")
    assert minion.run("cp.get_file_str", "salt://what?a=b") == "asked"
    for url in "salt://missing", "salt://site", "salt://../x", "salt://site/motd?saltenv=nowhere":
        assert minion.job("cp.cache_file", url).value is False


def test_a_hash_is_asked_for_once_a_job_and_a_file_fetched_once(master, minion):
    master.file_roots.write("counted", BINARY)
    calls = ["cp.cache_file('salt://counted')", "cp.hash_file('salt://counted')"] * 2
    template = template_of([call + " " * n for n, call in enumerate(calls)])
    minion.run("slsutil.renderer", string=template)
    first = (cache_of(minion) / "counted").stat()
    assert requests_for(master, "counted") == 1 + len(BINARY) // CHUNK
    minion.run("slsutil.renderer", string=template)
    assert requests_for(master, "counted") == 2 + len(BINARY) // CHUNK
    assert (cache_of(minion) / "counted").stat().st_ctime_ns == first.st_ctime_ns


def test_the_cache_follows_the_master(master, minion):
    file = master.file_roots.write("turns", "a file")
    Path(minion.run("cp.cache_file", "salt://turns")).write_text("damaged")
    assert minion.run("cp.get_file_str", "salt://turns") == "a file"
    file.unlink()
    inner = master.file_roots.write("turns/inner", "a folder")
    assert minion.run("cp.get_file_str", "salt://turns/inner") == "a folder"
    inner.unlink()
    file.rmdir()
    file.write_text("a file again")
    assert minion.run("cp.get_file_str", "salt://turns") == "a file again"


def test_content_that_does_not_fit_its_hash_is_not_used(master, minion):
    file = master.file_roots.write("stale/file", "one")
    minion.run("cp.hash_file", "salt://stale/file")
    before = file.stat()
    file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    answer = minion.job("cp.cache_file", "salt://stale/file")
    assert "did not match the master's hash" in answer.value
    assert list((cache_of(minion) / "stale").iterdir()) == []


def test_jobs_that_want_one_file_all_get_it(master, minion):
    content = random.Random(1).randbytes(50 * CHUNK)
    master.file_roots.write("wanted/file", content)
    jobs = [minion.publish("cp.cache_file", "salt://wanted/file") for _ in range(3)]
    assert {job.wait().value for job in jobs} == {str(cache_of(minion) / "wanted/file")}
    assert [path.read_bytes() for path in (cache_of(minion) / "wanted").iterdir()] == [content]


def test_a_download_resumes_after_a_kill(master, make_minion):
    chunks = 600
    content = random.Random(2).randbytes(chunks * CHUNK)
    master.file_roots.write("long/file", content)
    minion = make_minion(master).start()
    folder = cache_of(minion) / "long"
    minion.publish("cp.cache_file", "salt://long/file")
    wait_for(lambda: any(p.stat().st_size > 20 * CHUNK for p in folder.glob(".*")), "a start")
    minion.kill()
    assert not (folder / "file").exists()
    minion.start().run("cp.cache_file", "salt://long/file")
    assert [path.read_bytes() for path in folder.iterdir()] == [content]
    # Two hashes, and perhaps the chunk that was on its way.
    assert requests_for(master, "long/file") <= chunks + 3


def test_salt_cp(master, minion, tmp_path):
    source, dest = tmp_path / "source", tmp_path / "dest"
    (source / "hollow").mkdir(parents=True)
    dest.mkdir()
    (source / "note").write_text("héllo\n")
    (source / "empty").touch()
    (source / "big").write_bytes(content := random.Random(3).randbytes(150_000))
    (source / "big").chmod(0o750)
    master.cli("salt-cp", "-t120", minion.id, str(source / "note"), str(dest))
    assert (dest / "note").read_text() == "héllo\n"
    master.cli("salt-cp", "-t120", "--chunked", minion.id, str(source), str(dest))
    assert (dest / "source/big").read_bytes() == content
    assert (dest / "source/big").stat().st_mode & 0o777 == 0o750
    assert (dest / "source/hollow").is_dir()
    assert (dest / "source/empty").read_bytes() == b""


@pytest.mark.parametrize(
    ("chunk", "complaint"),
    [
        (base64.b64encode(gzip.compress(bytes(17 * MIB))).decode(), "unpacks to more than"),
        (base64.b64encode(gzip.compress(b"cut short")[:-6]).decode(), "not gzip"),
        ("not base64!", "not base64"),
    ],
    ids=["bomb", "cut", "text"],
)
def test_a_bad_chunk_leaves_the_file_alone(minion, tmp_path, chunk, complaint):
    (file := tmp_path / "file").write_text("old")
    answer = minion.job("cp.recv_chunked", str(file), chunk)
    assert complaint in answer.value
    assert (answer.retcode, file.read_text()) == (1, "old")


def test_the_mine(master, minion, make_minion):
    other = make_minion(master).start()
    assert minion.run("mine.update") is True
    assert other.run("mine.get", "*", "answer") == {minion.id: "42"}
    assert other.run("mine.get", f"L@{minion.id}", ["answer", "test.ping"], "compound") == {
        "answer": {minion.id: "42"},
        "test.ping": {minion.id: True},
    }
    assert minion.run("mine.get", "*", "answer", exclude_minion=True) == {}

    minion.run("mine.send", "mine_alone", "x", mine_function="test.echo", allow_tgt=minion.id)
    assert minion.run("mine.get", "*", "mine_alone") == {minion.id: "x"}
    assert other.run("mine.get", "*", "mine_alone") == {}

    minion.run("mine.update", clear=True)
    assert minion.run("mine.get", "*", "mine_alone") == {}
    minion.run("mine.delete", "answer")
    assert other.run("mine.get", "*", "answer,test.ping") == {"test.ping": {minion.id: True}}
    minion.run("mine.flush")
    assert other.run("mine.get", "*", "test.ping") == {}

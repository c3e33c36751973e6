"""`http://` and `https://` sources."""

import base64
import hashlib
import json
from pathlib import Path

import psutil
import pytest

from files.support import template_of, without
from files.web import BODY, Server, make_certificates
from harness import free_port, wait_for

HASH = f"sha256={hashlib.sha256(BODY).hexdigest()}"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    make_certificates(folder)
    return folder


@pytest.fixture
def web(cleanup):
    return cleanup.enter_context(Server())


@pytest.fixture
def secure(cleanup, certificates):
    return cleanup.enter_context(Server(certificates))


@pytest.fixture
def local(make_minion):
    return make_minion()


def fetch(minion, url, *words):
    done = minion.call("--out=json", "cp.cache_file", url, *words)
    assert done.returncode == 0, done.stderr
    return Path(json.loads(done.stdout)["local"])


def failure(minion, url, *words):
    done = minion.call("-l", "trace", "cp.cache_file", url, *words)
    assert done.returncode != 0, done.stdout
    return done.stderr


def downloads(minion):
    return [path for path in minion.root.glob("var/cache/**/extrn_files/**/*") if path.is_file()]


def basic(credentials):
    return f"Basic {base64.b64encode(credentials.encode()).decode()}"


def test_paths_and_text_are_stock_salts(oracle, web, tmp_path):
    calls = [
        f"cp.cache_file('{web.url}/a/b.txt')",
        f"cp.cache_file('{web.url}/redirect?/c')",
        f"cp.cache_file('{web.url}/{'long' * 80}')",
        f"cp.is_cached('{web.url}/a/b.txt')",
        f"cp.get_url('{web.url}/a/b.txt', '{tmp_path}')",
        f"cp.get_url('{web.url}/', '{tmp_path}/')",
        f"cp.get_url('{web.url}/a', '{tmp_path}/no/folder')",
        f"cp.get_url('{web.url}/text', None)",
        f"cp.get_file_str('{web.url}/text')",
    ]
    (template := tmp_path / "calls").write_text(template_of(calls))
    pinch = oracle.pinch("slsutil.renderer", template)
    assert (tmp_path / "b.txt").read_bytes() == BODY, pinch.stderr
    stock = oracle.stock("slsutil.renderer", template).value
    assert without(oracle.pinch_minion.root, pinch.value) == without(
        oracle.stock_minion.root, stock
    )
    for side in oracle.stock, oracle.pinch:
        outcome = side("cp.cache_file", f"{web.url}/missing")
        assert "Error: HTTP 404: Not Found reading /missing" in f"{outcome.value}{outcome.stderr}"


def test_a_copy_with_the_right_hash_is_used_again(local, web):
    assert fetch(local, f"{web.url}/a b", f"source_hash={HASH}").read_bytes() == BODY
    fetch(local, f"{web.url}/a b", f"source_hash={hashlib.md5(BODY).hexdigest()}")
    assert [path for path, _ in web.requests] == ["/a%20b"]


def test_a_download_with_the_wrong_hash_is_dropped(local, web):
    assert "does not match actual" in failure(local, f"{web.url}/a", f"source_hash={'a' * 64}")
    assert downloads(local) == []


def test_a_job_downloads_once(local, web):
    call = f"cp.cache_file('{web.url}/a')"
    (template := local.root / "calls").write_text(template_of([call, call + " "]))
    assert local.call("slsutil.renderer", str(template)).returncode == 0
    assert len(web.requests) == 1


def test_an_etag_saves_the_download(local, web):
    first = fetch(local, f"{web.url}/a", "use_etag=True").stat()
    assert fetch(local, f"{web.url}/a", "use_etag=True").stat().st_ino == first.st_ino
    assert [headers["If-None-Match"] for _, headers in web.requests] == [None, '"first"']


def test_a_broken_download_resumes_if_it_has_a_hash(local, web):
    failure(local, f"{web.url}/cut")
    assert downloads(local) == []
    failure(local, f"{web.url}/cut", f"source_hash={HASH}")
    assert fetch(local, f"{web.url}/cut", f"source_hash={HASH}").read_bytes() == BODY
    assert web.requests[-1][1]["Range"] == "bytes=70000-"
    assert len(downloads(local)) == 1


def test_credentials_go_to_their_host_alone(local, web):
    url = web.url.replace("//", "//ada:p@ss@")
    elsewhere = web.url.replace("127.0.0.1", "localhost")
    assert "ss@" not in str(fetch(local, f"{url}/redirect?/same"))
    fetch(local, f"{url}/redirect?{elsewhere}/other")
    sent = [headers["Authorization"] for _, headers in web.requests]
    assert sent == [basic("ada:p@ss")] * 3 + [None]


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("http://ada:hunter2@HOST/broken?token=hunter2", "HTTP 500"),
        ("http://ada:hunter2@HOST/loop", "too many redirects"),
        ("http://ada:hunter2@CLOSED/a?token=hunter2", "refused"),
        ("http://ada:hunter2/@HOST/a", "no valid host"),
        ("http://ada:hunter2@HOST/../../a", "no place inside the cache"),
        ("ftp://ada:hunter2@HOST/a", "ftp:// is not supported"),
    ],
)
def test_errors_name_the_cause_and_no_secret(local, web, url, complaint):
    url = url.replace("HOST", f"127.0.0.1:{web.server_port}")
    printed = failure(local, url.replace("CLOSED", f"127.0.0.1:{free_port()}"))
    assert complaint in printed
    assert "hunter2" not in printed


def test_limits(make_minion, web):
    minion = make_minion(http_request_timeout=1)
    assert "http_request_timeout" in failure(minion, f"{web.url}/stall")
    minion.configure(http_request_timeout=..., http_max_body=1000)
    assert "http_max_body" in failure(minion, f"{web.url}/a", f"source_hash={HASH}")
    assert downloads(minion) == []


def test_certificates_are_checked(local, web, secure, certificates):
    assert "certificate" in failure(local, f"{secure.url}/a")
    assert fetch(local, f"{secure.url}/a", "verify_ssl=False").read_bytes() == BODY
    local.configure(ca_bundle=certificates / "ca.pem")
    assert fetch(local, f"{web.url}/redirect?{secure.url}/b").read_bytes() == BODY
    assert "not valid for name" in failure(local, secure.url.replace("127.0.0.1", "localhost"))


def test_a_proxy(make_minion, cleanup, web, secure, certificates):
    proxy = cleanup.enter_context(Server())
    minion = make_minion(
        proxy_host="127.0.0.1",
        proxy_port=proxy.server_port,
        proxy_username="ada",
        proxy_password="p@ss/",
        ca_bundle=certificates / "ca.pem",
    )
    assert fetch(minion, f"{web.url}/a").read_bytes() == BODY
    assert fetch(minion, f"{web.url}/redirect?{secure.url}/b").read_bytes() == BODY
    minion.configure(no_proxy=["127.0.0.1"])
    fetch(minion, f"{web.url}/direct")
    assert [path for path, _ in proxy.requests] == [
        f"{web.url}/a",
        f"{web.url}/redirect?{secure.url}/b",
        f"127.0.0.1:{secure.server_port}",
    ]
    assert {headers["Proxy-Authorization"] for _, headers in proxy.requests} == {basic("ada:p@ss/")}
    direct = [*web.requests, *secure.requests]
    assert [(path, headers["Proxy-Authorization"]) for path, headers in direct] == [
        ("/direct", None),
        ("/b", None),
    ]


def test_a_killed_download_ends_and_the_module_unloads(master, make_minion, web, secure):
    minion = make_minion(master, module_idle_timeout=1).start()
    process = psutil.Process(minion.pid)

    def is_mapped():
        return "http" in Path(f"/proc/{minion.pid}/maps").read_text()

    assert minion.job("cp.cache_file", "salt://missing").value is False
    assert not is_mapped()
    job = minion.publish("cp.cache_file", f"{web.url}/stall")
    wait_for(lambda: web.requests, "the request")
    assert is_mapped()
    threads = process.num_threads()
    minion.run("saltutil.kill_job", job.jid)
    wait_for(lambda: not is_mapped(), "the module to be unloaded")
    assert downloads(minion) == []
    minion.run("cp.cache_file", f"{secure.url}/a", verify_ssl=False)
    wait_for(lambda: not is_mapped(), "the module to be unloaded again")
    wait_for(lambda: process.num_threads() <= threads - 2, "the job's two threads to be gone")
    assert minion.run("test.ping") is True

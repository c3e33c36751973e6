"""`cp` on `file_roots`, beside stock Salt."""

import stat

import pytest

from files.support import fill, template_of, without
from harness import Oracle, Tree


def both(oracle, *calls):
    """Asserts that the calls give one result on each side, apart from its `root_dir`."""
    template = oracle.stock_minion.root / "calls"
    results = []
    for side, minion in (oracle.stock, oracle.stock_minion), (oracle.pinch, oracle.pinch_minion):
        (minion.root / "out").mkdir(exist_ok=True)
        template.write_text(template_of(calls).replace("OUT", f"{minion.root}/out"))
        outcome = side("slsutil.renderer", template)
        assert outcome.status == 0, outcome
        results.append(without(minion.root, outcome.value))
    assert results[1] == results[0]
    assert len(results[1]) == len(calls)
    return list(results[1].values())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roots")
    fill(Tree(folder / "first"), "site")
    Tree(folder / "second").write("site/motd", "hidden by the first root")
    Tree(folder / "second").write("extra.txt", "extra")
    Tree(folder / "envs/dev").write("site/motd", "dev")
    Tree(folder).write("outside", "outside")
    (folder / "first/away").symlink_to(folder / "outside")
    (folder / "first/dangling").symlink_to("nowhere")
    return folder


def roots(site):
    return {"base": [site / "first", site / "second"], "__env__": [site / "envs/__env__"]}


@pytest.fixture(scope="module")
def oracle(site):
    with Oracle(file_roots=roots(site)) as made:
        yield made


LISTINGS = (
    "cp.list_master()",
    "cp.list_master_dirs()",
    "cp.list_master_symlinks()",
    "cp.list_states()",
    "cp.list_master(prefix='/site/sub/')",
    "cp.list_master('dev')",
    "cp.list_master('nowhere')",
    "cp.envs() | sort",
)
READS = tuple(
    f"cp.{function}('salt://{path}')"
    for function in ("get_file_str", "hash_file", "stat_file")
    for path in (
        *("site/motd", "/site/crlf", "site/empty", "site/run.sh", "site/sub/../link", "extra.txt"),
        *("site/motd?saltenv=dev", "site/sub_link/page.html", "away", "dangling"),
        *("missing", "site", "../outside", "site/../../outside"),
    )
)


def test_listings_and_reads(oracle):
    files, *_ = both(oracle, *LISTINGS, *READS)
    assert {"extra.txt", "site/sub_link/page.html"} <= set(files)


@pytest.mark.parametrize(
    "options",
    [
        {"file_ignore_glob": ["*.sh", "*/sub"], "file_ignore_regex": [r"(?<!s)ite/x|crl."]},
        {"fileserver_followsymlinks": False, "hash_type": "md5"},
        {"fileserver_ignoresymlinks": True, "hash_type": "sha512", "saltenv": "base"},
    ],
)
def test_options_of_the_file_server(make_oracle, site, options):
    both(make_oracle(file_roots=roots(site), **options), *LISTINGS, *READS)


def test_the_cache(oracle, site):
    results = both(
        oracle,
        "cp.is_cached('salt://site/sub/page.html')",
        "cp.cache_dest('salt://site/motd?saltenv=dev')",
        "cp.cache_dest('https://user:pw@host.test:8443/a/b.tgz?v=1')",
        "cp.cache_file('salt://site/sub/page.html')",
        "cp.is_cached('salt://site/sub/page.html', 'base')",
        "cp.cache_file('salt://missing')",
        f"cp.cache_file('file://{site}/outside')",
        "cp.cache_files('salt://site/motd,salt://missing')",
        "cp.cache_dir('salt://site/sub', include_empty=True)",
        "cp.cache_dir('salt://site', include_pat='*.sls', exclude_pat='E@_link|init')",
        "cp.cache_master('dev')",
        f"cp.hash_file('{site}/outside')",
        f"cp.hash_file('{site}/missing')",
        "cp.stat_file('salt://site/run.sh', octal=False)",
    )
    cached = "/var/cache/salt/minion/files/base/site/sub/page.html"
    assert (results[0], results[4]) == ("", cached)
    listed = oracle.pinch("cp.list_minion").value
    assert f"{oracle.pinch_minion.root}{cached}" in listed
    assert all("/files/base/" in path for path in listed)


def test_copies(oracle):
    both(
        oracle,
        "cp.get_file('salt://site/binary', 'OUT/copy')",
        "cp.get_file('salt://site/motd', 'OUT')",
        "cp.get_file('salt://site/motd', 'OUT/no/folder')",
        "cp.get_file('salt://site/empty', 'OUT/new/', makedirs=True)",
        "cp.get_file('salt://site/motd', 'OUT/dev', saltenv='dev')",
        "cp.get_file('salt://missing', 'OUT/missing')",
        "cp.get_dir('salt://site/sub', 'OUT/tree')",
        "cp.get_dir('salt://site/', 'OUT/all')",
        "cp.get_url('salt://site/crlf', 'OUT/url')",
        "cp.get_url('salt://site/crlf', None)",
        "cp.get_url('salt://missing', 'OUT/missing')",
        "cp.get_template('salt://site/motd.j2', 'OUT/rendered', site='north')",
        "cp.get_template('salt://site/motd.j2', '', site='south')",
        "cp.get_template('salt://missing', 'OUT/missing')",
        "cp.recv({'/a/one': '1', '/a/two': '2'}, 'OUT')",
        "cp.recv({'/a/one': '1'}, 'OUT/no/other')",
        "cp.recv_chunked('OUT/made/chunks', 'YWI=', False, False, 33184)",
        "cp.recv_chunked('OUT/made/chunks', 'Y2Q=', True, False)",
        "cp.recv_chunked('OUT/made/chunks', None)",
    )
    stock, pinch = (
        {
            path.relative_to(minion.root): (
                path.stat().st_mode,
                path.is_file() and path.read_bytes(),
            )
            for path in (minion.root / "out").rglob("*")
        }
        for minion in (oracle.stock_minion, oracle.pinch_minion)
    )
    assert pinch == stock


def test_names_can_be_templates(oracle, tmp_path):
    source = "salt://site/{{'motd'}}"
    assert oracle.same("cp.get_file", source, f"{tmp_path}/{{{{grains.id}}}}", template="jinja")
    assert (tmp_path / "oracle").read_text() == "Hello\n"


def test_a_copy_keeps_mode_and_link_and_is_not_repeated(oracle, tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_text("old")
    file.chmod(0o640)
    link.symlink_to(file)
    oracle.pinch("cp.get_file", "salt://site/motd", link)
    first = file.stat()
    assert (file.read_text(), stat.S_IMODE(first.st_mode)) == ("Hello\n", 0o640)
    assert oracle.pinch("cp.get_file", "salt://site/motd", link).value == str(link)
    assert file.stat().st_ino == first.st_ino
    assert link.is_symlink()


def test_files_are_used_in_place(make_minion):
    minion = make_minion()
    minion.file_roots.write("motd", "Hello")
    assert "Hello" in minion.call("cp.get_file_str", "salt://motd").stdout
    assert not list(minion.root.glob("var/cache/**/motd"))


def test_an_environment_cannot_lead_out_of_the_roots(oracle):
    assert oracle.pinch("cp.get_file_str", "salt://outside", "..").value is False
    assert oracle.pinch("cp.list_master", "..").value == []
    assert "leads out" in oracle.pinch("cp.cache_dest", "salt://x", "../..").stderr


def test_a_link_to_a_folder_above_is_listed_once(make_minion):
    minion = make_minion()
    (minion.file_roots.write("a/file", "").parent / "loop").symlink_to("..")
    assert minion.call("--out=json", "cp.list_master").stdout.count("file") == 1

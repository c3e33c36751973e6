"""The archive module and archive.extracted."""

import hashlib
import io
import tarfile

import pytest

from library.support import library_twins
from states.twin_machines import changed, failed, state

SETUP = r"""
useradd -m pi; groupadd gpio
mkdir -p /var/a /tmp/tree/app/bin /tmp/tree/app/empty; cd /tmp/tree
long=$(printf 'long%.0s' $(seq 40))
seq 60000 > app/data; echo run > app/bin/run; echo x > app/$long; echo y > 'app/Zoë b'; : > app/none
chmod 755 app/bin/run; chmod 750 app/bin; chown pi:gpio app/data
ln app/data app/hard; ln -s bin/run app/link; ln -s /etc/passwd app/out
echo top > top
find . -exec touch -h -d @1600000000 {} +
t="tar --sort=name"
$t -cf /var/a/app.tar app; $t -czf /var/a/app.tgz app; $t -cJf /var/a/app.tar.xz app
$t -cjf /var/a/app.tar.bz2 app; $t --zstd -cf /var/a/app.tar.zst app
$t --format=pax -cf /var/a/pax.tar app; $t -czf /var/a/dot.tgz .; $t -cf /var/a/bomb.tar app top
$t -cf /var/a/bare.tar app/bin/run app/data; cp /var/a/app.tgz /var/a/nameless
(head -c 9000 /var/a/app.tar | gzip; tail -c +9001 /var/a/app.tar | gzip) > /var/a/two.tgz
zip -q /var/a/accent.zip app/Zo*; find app ! -name 'Zo*' | sort > /tmp/names
zip -qy /var/a/app.zip -@ < /tmp/names; zip -qy -fz /var/a/big.zip -@ < /tmp/names
zip -q -P hunter2 /var/a/secret.zip app/bin/run app/data
mkfifo app/pipe; truncate -s 1M app/sparse; $t -Scf /var/a/special.tar app
systemd-run -q python3 -m http.server --bind 127.0.0.1 --directory /var/a 8000
"""
SNAPSHOT = r"""
find /srv -printf '%p %y %u %g %m %l\n' | sort
find /srv -type f -links +1 -printf '%p %n %T@\n' | sort
find /srv -type f ! -name '*.zip' -exec cksum {} + | sort
"""


@pytest.fixture(scope="module")
def shared_twins():
    with library_twins(SETUP, SNAPSHOT, fileserver_list_cache_time=0) as twins:
        yield twins


@pytest.fixture
def twins(shared_twins):
    shared_twins.sh("rm -rf /srv/* /srv/.[a-z]*")
    return shared_twins


def extracted(source, **arguments):
    return state(
        "archive.extracted", source=source if ":" in source else f"/var/a/{source}", **arguments
    )


def make_tar(*entries):
    """Each entry is a name and its content, or a name, a type of link and where that leads."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, *rest in entries:
            member = tarfile.TarInfo(name)
            if len(rest) == 2:
                member.type, member.linkname = rest
                archive.addfile(member)
            else:
                member.size = len(rest[0])
                archive.addfile(member, io.BytesIO(rest[0]))
    return packed.getvalue()


def put(twins, name, content):
    """Returns the checksum."""
    for machine in twins.stock_machine, twins.pinch_machine:
        machine.path(f"/var/a/{name}").write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def test_formats_and_arguments(twins):
    first, second = twins.converge({
        "/srv/tar": extracted("app.tar"),
        "/srv/gz/": extracted("file:///var/a/app.tgz", user="pi", group="gpio"),
        "/srv/xz": extracted("app.tar.xz", trim_output=2),
        "/srv/bz2": extracted("app.tar.bz2", group="gpio", enforce_ownership_on="/srv/bz2/app/bin"),
        "/srv/pax": extracted("pax.tar", if_missing="/srv/pax/app/data"),
        "/srv/two": extracted("two.tgz", overwrite=True),
        "/srv/dot": extracted("dot.tgz"),
        "/srv/bare": extracted("bare.tar", user="pi"),
        "/srv/bomb": extracted("bomb.tar", enforce_toplevel=False, user="pi"),
        "/srv/named": extracted("nameless", archive_format="TAR"),
        "/srv/strip": extracted("app.tgz", options="z --strip=1", enforce_toplevel=False),
        "/srv/zip": extracted("app.zip", trim_output=3),
        "/srv/zip64": extracted("big.zip", extract_perms=False, user="pi"),
        "/srv/secret": extracted("secret.zip", password="hunter2"),
        "/srv/unzip": extracted("secret.zip", options="-o", password="hunter2"),
        "/srv/no-password": extracted("secret.zip"),
        "/srv/no-top": extracted("bomb.tar"),
        "/srv/no-format": extracted("nameless"),
        "/srv/no-such-format": extracted("app.tar", archive_format="cab"),
        "/srv/no-file": extracted("missing.tar"),
        "/srv/no-user": extracted("app.tar", user="stranger"),
        "/srv/no-match": extracted("app.tar", source_hash="0" * 64),
        "/srv/no-tar-password": extracted("app.tar", password="x"),
        "/srv/no-cleans": extracted("app.tar", clean=True, clean_parent=True),
        "/srv/no-owner": extracted("app.tar", enforce_ownership_on="/etc"),
        "no-path": extracted("app.tar"),
    })  # fmt: skip
    assert failed(first) == {name for name in first if "no-" in name}
    assert changed(second) == {"/srv/two"}
    assert twins.sh("stat -Lc %U /srv/gz/app/out").strip() == "root"


def test_what_is_there_already(twins):
    twins.sh("""
        cd /srv; for name in gap clean parent wrong owner; do
            mkdir $name; tar xf /var/a/app.tar -C $name; touch $name/app/extra $name/beside
        done
        rm gap/app/none clean/app/none parent/app/none wrong/app/link; touch wrong/app/link
    """)
    first, second = twins.converge({
        "/srv/gap": extracted("app.tar"),
        "/srv/clean": extracted("app.tar", clean=True),
        "/srv/parent": extracted("app.tar", clean_parent=True),
        "/srv/wrong": extracted("app.tar"),
    })  # fmt: skip
    assert failed(first) == {"/srv/wrong"} and not changed(second)

    # Salt's dry run removes for the first, and fails for the second.
    states = {
        "/srv/wrong": extracted("app.tar", force=True),
        "/srv/owner": extracted("app.tar", user="pi"),
    }
    assert [result["result"] for result in twins.apply_with_pinch(states, test=True).values()] == [
        None,
        None,
    ]
    twins.check_alike()
    assert changed(twins.apply(states)) == set(states)


def test_sources_that_change(twins):
    def states(content):
        packed = make_tar(("app/version", content))
        checksum = put(twins, "v.tar", packed)
        put(twins, "w.tar", packed)
        twins.serve("v.tar", packed)
        updated = {"source_hash": checksum, "source_hash_update": True}
        return {
            "/srv/served": extracted("salt://v.tar", keep_source=False),
            "/srv/web": extracted("http://127.0.0.1:8000/v.tar", **updated),
            "/srv/skip": extracted(
                "http://127.0.0.1:8000/w.tar", skip_files_list_verify=True, **updated
            ),
            "/srv/list": state("archive.extracted", source=["salt://none.tar", "salt://v.tar"]),
            "/srv/unverified": extracted("http://127.0.0.1:8000/v.tar"),
        }

    first, second = twins.converge(states(b"1"))
    assert failed(first) == {"/srv/unverified"} and not changed(second)
    assert changed(twins.apply(states(b"2"))) == {"/srv/web", "/srv/skip"}


def test_functions(twins):
    for name in "app.tar.xz", "dot.tgz", "app.zip", "special.tar":
        twins.same("archive.list", f"/var/a/{name}", verbose=True)
    twins.same("archive.list", "/var/a/app.tgz", strip_components=1)
    assert twins.same("archive.is_encrypted", "/var/a/secret.zip")
    twins.same("archive.unzip", "/var/a/app.zip", "/srv/u", excludes="app/data,app/hard")
    twins.same(
        "archive.cmd_unzip", "/var/a/secret.zip", "/srv/c", password="hunter2", trim_output=1
    )
    twins.same("archive.tar", "xvf", "/var/a/bare.tar", dest="/srv")
    twins.same("archive.tar", "cvf", "/tmp/data.tar", "/srv/app/d*")
    twins.same("archive.gzip", "/srv/app/data", options="-v")
    twins.same("archive.gunzip", "/srv/app/data.gz")
    twins.same("archive.zip", "/srv/z.zip", "app/bin,app/data", cwd="/srv")
    twins.same("archive.cmd_zip", "/srv/y.zip", "app/bin", cwd="/srv")
    assert twins.sh("unzip -Z1 /srv/z.zip").split() == ["app/bin/", "app/bin/run", "app/data"]
    twins.check_alike()


def test_no_entry_leaves_the_target(twins):
    machine = twins.pinch_machine
    machine.sh("""
        mkdir /srv/outside /srv/t; echo mine > /srv/outside/file; ln -s ../outside /srv/t/old
        cd /srv/t; zip -q /var/a/up.zip ../outside/file; zip -q /var/a/old.zip old/file
    """)
    hostile = {
        "up": [("fine", b""), ("a/../../outside/file", b"theirs")],
        "absolute": [("/srv/outside/file", b"theirs")],
        "symlink": [("a", tarfile.SYMTYPE, "../outside"), ("./a//file", b"theirs")],
        "hard": [("a", tarfile.LNKTYPE, "../outside/file")],
        "hard-by-link": [("a", tarfile.LNKTYPE, "old/file")],
        "target": [(".", b"theirs")],
        "old-link": [("old/file", b"theirs"), ("new", b"")],
    }
    states = {}
    for name, entries in hostile.items():
        put(twins, f"{name}.tar", make_tar(*entries))
        for options in None, "--no-same-owner":
            states[f"{name} {options}"] = extracted(
                f"{name}.tar", name="/srv/t", enforce_toplevel=False, options=options
            )
    states["zip"] = extracted("up.zip", name="/srv/t", enforce_toplevel=False)
    before = machine.sh(SNAPSHOT)
    for name, result in twins.apply_with_pinch(states).items():
        assert result["result"] is False and " leads " in result["comment"], name
    for call in (
        ("unzip", "/var/a/old.zip", "/srv/t"),
        ("tar", "xf", "/var/a/old-link.tar", "dest=/srv/t"),
    ):
        assert "leads out" in twins.oracle.pinch(f"archive.{call[0]}", *call[1:]).stderr
    assert machine.sh(SNAPSHOT) == before

    # Only while extracting does it show that `alias/a` is the link `real/a`.
    machine.sh("mkdir /srv/t/real; ln -s /srv/t/real /srv/t/alias")
    put(
        twins,
        "late.tar",
        make_tar(
            ("real/a", tarfile.SYMTYPE, "/srv/outside"), ("alias/ok", b""), ("alias/a/file", b"")
        ),
    )
    late = twins.apply_with_pinch({"/srv/t": extracted("late.tar")})["/srv/t"]
    assert late["comment"] == "Cannot extract 'alias/a/file': a link leads out of the target"
    assert machine.sh("cat /srv/outside/* /srv/t/real/ok").strip() == "mine"


def test_nothing_is_removed_for_an_extraction_that_cannot_follow(twins):
    machine = twins.pinch_machine
    machine.sh("""
        cd /srv; mkdir -p outside t/app; cp /var/a/app.tar t/app; touch outside/file
        ln -s ../outside t/old
    """)
    put(twins, "folder.tar", make_tar(("old/file", tarfile.DIRTYPE, "")))
    before = machine.sh(SNAPSHOT)
    inside = "file:///srv/t/app/app.tar"
    results = twins.apply_with_pinch({
        "leads out": extracted("folder.tar", name="/srv/t", force=True),
        "t/app/ would remove the archive": extracted(inside, name="/srv/t", clean=True),
        "t/ would remove the archive": extracted(inside, name="/srv/t", clean_parent=True),
        "Cannot read": extracted("secret.zip", name="/srv/t", password="wrong", clean=True),
    })  # fmt: skip
    root = {"the root folder": extracted("app.tar", name="/srv/..", clean_parent=True)}
    results |= twins.apply_with_pinch(root, test=True)
    for cause, result in results.items():
        assert result["result"] is False and cause in result["comment"], result
    assert machine.sh(SNAPSHOT) == before


def test_an_unfinished_extraction_is_done_again(twins):
    machine = twins.pinch_machine
    checksum = put(
        twins, "full.tar", make_tar(("app/first", b"new"), ("app/large", b"n" * 200_000))
    )
    machine.sh("""
        mkdir /srv/full; mount -t tmpfs -o size=400k tmpfs /srv/full
        head -c 300k /dev/zero > /srv/full/filler
        mkdir /srv/full/app; echo old > /srv/full/app/large
    """)
    states = {
        "/srv/full": extracted("full.tar", if_missing="/srv/full/app/first", source_hash=checksum)
    }
    try:
        assert "No space left" in twins.apply_with_pinch(states)["/srv/full"]["comment"]
        assert machine.sh("cd /srv/full/app; ls -A; cat large").split() == ["first", "large", "old"]
        machine.sh("rm /srv/full/filler")
        assert "unfinished extraction" in twins.apply_with_pinch(states)["/srv/full"]["comment"]
        assert machine.sh("ls -A /srv/full; wc -c < /srv/full/app/large").split() == [
            "app",
            "200000",
        ]
    finally:
        machine.sh("umount /srv/full")


def test_what_only_pinch_reads_or_refuses(twins):
    machine = twins.pinch_machine
    machine.sh("""
        cd /var/a; head -c 20000 app.tar > cut.tar; head -c 9000 app.tgz > cut.tgz
        head -c -9 app.tar.xz > cut.tar.xz; head -c 9000 app.zip > cut.zip; echo text > text.tar
        cp app.zip bad.zip; printf garbage | dd of=bad.zip bs=1 seek=5000 conv=notrunc status=none
        mkdir -p /srv/dot/app /srv/dot/mine; touch /srv/dot/app/stale; mv /usr/bin/bzip2 /tmp
        ln -s dot /srv/link; mkdir /srv/force; ln -s ../dot/mine /srv/force/app
        touch /srv/dot/mine/a
    """)
    try:
        results = twins.apply_with_pinch({
            "/srv/zstd": extracted("app.tar.zst"),
            "/srv/special": extracted("special.tar"),
            "/srv/link": extracted("dot.tgz", clean=True, user="pi"),
            "/srv/force": extracted("app.tar", force=True),
            "cut short": extracted("cut.tar", name="/srv/no"),
            "cannot read": extracted("cut.tgz", name="/srv/no"),
            "xz failed": extracted("cut.tar.xz", name="/srv/no"),
            "not a tar": extracted("text.tar", name="/srv/no"),
            "not a ZIP": extracted("cut.zip", name="/srv/no"),
            "install the package bzip2": extracted("app.tar.bz2", name="/srv/no"),
            "does not support": extracted("app.tar", name="/srv/no", signature="salt://app.sig"),
            "<redacted>@": extracted(
                "http://me:hunter2@127.0.0.1:8000/none.tar", name="/srv/no", skip_verify=True
            ),
            "Cannot read 'app/data'": extracted("bad.zip", name="/srv/bad"),
            "Cannot read 'app/bin/run'": extracted("secret.zip", name="/srv/bad", password="wrong"),
        })  # fmt: skip
    finally:
        machine.sh("mv /tmp/bzip2 /usr/bin")
    for name, result in results.items():
        assert result["result"] is name.startswith("/"), result
        assert name in result["comment"] and "hunter2" not in str(result)
    machine.sh("""
        cd /srv; cmp zstd/app/data /tmp/tree/app/data; test -p special/app/pipe
        test ! -e dot/app/stale; test ! -e no; test ! -e bad/app/data; test ! -L force/app
        test "$(ls dot/mine) $(stat -c %U dot/top)" = 'a pi'
    """)
    assert twins.oracle.pinch("archive.list", "/var/a/accent.zip", clean=True).value == [
        "app/",
        "app/Zoë b",
    ]
    assert machine.path("/var/a/accent.zip").exists()
    twins.oracle.pinch(
        "archive.unzip", "/var/a/app.zip", "un{{'packed'}}", runas="pi", template="jinja"
    )
    assert machine.sh("stat -c %U /home/pi/unpacked/app/data").strip() == "pi"

"""The git module and its states."""

import pytest

from library.support import library_twins
from states.twin_machines import changed, failed, state

APP = "/var/git/app"
# Fixed dates give both machines the same hashes.
DATES = {"GIT_AUTHOR_DATE": "1600000000 +0000", "GIT_COMMITTER_DATE": "1600000000 +0000"}
COMMIT = """
export GIT_AUTHOR_DATE='1600000000 +0000' GIT_COMMITTER_DATE='1600000000 +0000'
commit() { echo "$2" > "$1"; git add "$1"; git commit -qm "$2"; }
"""
SETUP = f"""{COMMIT}
useradd -m pi
printf '%s\\n' '[user]' name=Pump email=pump@example.com '[init]' defaultBranch=main \
    '[safe]' 'directory=*' '[protocol "file"]' allow=always > /etc/gitconfig
git init -q /var/git/empty; git init -q /var/git/part; cd /var/git/part; commit part 1
git init -q {APP}; cd {APP}; commit file 1; git tag light; commit file 2; git tag -am v1 v1
git checkout -qb dev; git submodule -q add /var/git/part; commit dev 1
git checkout -q main; rm -r part; commit file 3
git clone -q --bare . /var/git/other.git; git -C /var/git/other.git update-server-info
"""
SNAPSHOT = r"""
find /srv -name .git -prune -o -name objects -prune -o -printf '%p %u\n' | sort
for place in /srv/*; do
    [ -e $place/.git ] || [ -e $place/HEAD ] || continue
    cd $place; git config --local -l; git show-ref --head || :
    [ -e HEAD ] || git --no-optional-locks status -sb
done
cat /home/pi/.gitconfig 2>&1 || :
"""


@pytest.fixture(scope="module")
def shared_twins():
    with library_twins(SETUP, SNAPSHOT, env=DATES) as twins:
        yield twins


@pytest.fixture
def twins(shared_twins):
    shared_twins.sh("rm -rf /srv/*")
    return shared_twins


def following(function, cases, url=APP):
    """A state for each case, with a target that is named after it."""
    return {
        name: state(f"git.{function}", **{"name": url, "target": f"/srv/{name}", **arguments})
        for name, arguments in cases.items()
    }


def test_first_clones(twins):
    first_commit = twins.sh(f"git -C {APP} rev-parse light").strip()
    twins.sh("cd /srv; mkdir forced no-room; touch forced/old no-room/old; install -do pi user")
    first, second = twins.converge(following("latest", {
        "plain": {},
        "user": {"user": "pi", "remote": "upstream"},
        "branch": {"rev": "dev", "branch": "dev", "submodules": True},
        "moved": {"rev": "dev"},
        "tag": {"rev": "v1"},
        "hash": {"rev": first_commit[:9], "branch": "pinned"},
        "shallow": {"name": f"file://{APP}", "rev": "v1", "depth": 2},
        "forced": {"force_clone": True},
        "empty": {"name": "/var/git/empty"},
        "no-room": {},
        "no-rev": {"rev": "nowhere"},
        "no-remote": {"name": "/var/git/none"},
        "no-depth": {"depth": 1},
        "no-https": {"https_user": "me"},
        "no-bare": {"bare": True, "rev": "dev"},
        "no-path": {"target": "srv"},
    }))  # fmt: skip
    assert failed(first) == {name for name in first if name.startswith("no-")}
    assert not changed(second)


def test_updates(twins):
    cases = {
        "behind": {},
        "tracking": {"rev": "main"},
        "stay": {"update_head": False},
        "no-dirty": {},
        "dirty-forced": {"force_reset": True},
        "dirty-later": {"force_reset": "remote-changes"},
        "no-diverged": {"rev": "main"},
        "diverged-forced": {"force_reset": True},
        "switch": {"rev": "dev", "branch": "dev", "force_fetch": True},
        "switch-back": {"rev": "main", "branch": "main"},
        "no-rewritten": {"rev": "dev", "branch": "dev"},
        "rewritten": {"rev": "dev", "branch": "dev", "force_fetch": True, "force_reset": True},
        "to-tag": {"rev": "v1"},
        "old-tag": {},
    }
    twins.sh(f"""{COMMIT}
        cp -a {APP} /var/git/moving; cd /srv
        for name in {" ".join(cases)}; do git clone -q /var/git/moving $name; done
        for name in *dirty*; do echo mine > $name/file; done
        for name in *diverged*; do (cd $name; commit own 1); done
        for name in switch-back *rewritten; do git -C $name checkout -q dev; done
        git -C to-tag reset -q --hard light; git -C old-tag tag gone
        cd /var/git/moving; commit file 4; git branch -qf dev light
        git checkout -q dev; commit dev 2; git checkout -q main
        for name in {" ".join(name for name in cases if "rewritten" not in name)}; do
            git -C /srv/$name fetch -q origin +dev:refs/remotes/origin/dev
        done
    """)
    first, second = twins.converge(following("latest", cases, "/var/git/moving"))
    assert failed(first) == {name for name in first if name.startswith("no-")}
    assert not changed(second)


def test_the_other_states(twins):
    commit = twins.sh(f"git -C {APP} rev-parse light").strip()
    twins.sh(f"""
        cd /srv; for name in config turned dirty reset; do git clone -q {APP} $name; done
        mkdir forced no-room; touch forced/old no-room/old; echo mine | tee dirty/file > reset/file
        cd config; for value in one two; do for key in a.many a.some; do
            git config --add $key $value
        done; done
    """)
    config = {"repo": "/srv/config"}
    first, second = twins.converge({
        **following("latest", {"dirty": {}, "reset": {"force_reset": True}}),
        **following("detached", {
            "at-hash": {"rev": commit},
            "at-branch": {"rev": "dev", "submodules": True},
            "at-tag": {"rev": "light", "hard_reset": True},
            "no-rev": {"rev": "nowhere"},
        }),
        **following("cloned", {"once": {}, "dev": {"branch": "dev"}, "turned": {"branch": "dev"}}),
        "/srv/bare": state("git.present", shared="group"),
        "/srv/forced": state("git.present", bare=False, force=True),
        "/srv/no-room": state("git.present"),
        "a.one": state("git.config_set", value=1, **config),
        "a.list": state("git.config_set", multivar=["x", "-y"], **config),
        "user.name": state("git.config_set", value="Pi", user="pi", **{"global": True}),
        "a.some": state("git.config_unset", value_regex="^o", **config),
        "no-many": state("git.config_unset", name="a.many", **config),
        "no-repo": state("git.config_set", value=1),
    })  # fmt: skip
    assert failed(first) == {name for name in first if "no-" in name}
    assert not changed(second)


def test_functions(twins):
    at = "/srv/work"
    twins.sh("git clone -q --bare /var/git/other.git /srv/origin")
    twins.same("git.clone", at, "/srv/origin")
    twins.sh(f"cd {at}; echo 4 > file; touch new 'a b'; git -C /srv/origin branch fresh v1")
    for function, *args in [
        ("add", at, "new"),
        ("status", at),
        ("diff", at, "HEAD", "paths=file"),
        ("stash", at),
        ("fetch", at),
        ("list_branches", at, "remote=True"),
        ("checkout", at, "opts=-b trial"),
        ("tag", at, "v2"),
        ("describe", at),
        ("revision", at, "short=True"),
        ("merge_base", at, "HEAD,origin/dev"),
        ("merge_base", at, "HEAD,v1", "is_ancestor=True"),
        ("push", at, "origin", "trial"),
        ("remote_refs", APP, "tags=True"),
        ("remote_set", at, "https://example.com/a.git", "web", "https_user=me", "https_pass=p@ss"),
        ("config_set", "a.b", "multivar=x,y", f"cwd={at}"),
        ("config_get_regexp", "^a", f"cwd={at}"),
        ("worktree_add", at, "/srv/side", "v1", "detach=True"),
        ("list_worktrees", at),
        ("is_worktree", "/srv/side"),
        ("worktree_rm", "/srv/side"),
        ("worktree_prune", at),
        ("reset", at, "opts=--hard v1"),
        ("merge", at, "main"),
        ("archive", at, "/srv/work.tar"),
        ("init", "/srv/new", "bare=True", "shared=660"),
        ("rm", at, "file"),
        ("commit", at, "Remove the file"),
        ("rebase", at, "origin/dev"),
        ("submodule", at, "status"),
        ("version", "versioninfo=True"),
    ]:
        twins.same(f"git.{function}", *args)
    twins.same_error("Command 'git checkout none' failed: error:", "git.checkout", at, "none")
    twins.check_alike()


def test_credentials_stay_out_of_returns_and_logs(twins):
    machine = twins.pinch_machine
    machine.sh("""
        systemd-run -q python3 -m http.server --bind 127.0.0.1 --directory /var/git 8000
        ssh-keygen -qt ed25519 -N '' -f /tmp/key; ssh-keygen -A; systemctl start ssh
        install -Do pi /tmp/key.pub /home/pi/.ssh/authorized_keys; chown pi /home/pi/.ssh
        usermod -p '*' pi; install -do pi /srv/ssh
        until ss -ltn | grep -q :8000; do sleep 0.2; done
    """)
    twins.serve("key", machine.path("/tmp/key").read_bytes())
    states = following("latest", {
        "web": {},
        "closed": {"name": "https://127.0.0.1:1/a", "https_user": "me", "https_pass": "hunter2"},
        "ssh": {"name": f"pi@127.0.0.1:{APP}", "user": "pi", "identity": ["/none", "salt://key"]},
    }, "http://me:hunter2@127.0.0.1:8000/other.git")  # fmt: skip
    for test in True, False:
        results = twins.apply_with_pinch(states, test)
        assert failed(results) == {"closed"} and changed(results) == {"web", "ssh"}, results
        assert "hunter2" not in str(results)
    assert not machine.sh("find /tmp -maxdepth 1 -name '.pinch*'")
    call = ("--local", "-l", "trace", "git.clone", "/srv/x", "https://me:hunter2@127.0.0.1:1/a.git")
    printed = twins.oracle.pinch_minion.call(*call)
    assert "<redacted>" in printed.stderr and "hunter2" not in printed.stderr + printed.stdout


def test_where_pinch_differs(twins):
    machine = twins.pinch_machine
    machine.sh(f"""
        cd /srv; for name in outer url tags few; do git clone -q {APP} $name; done
        git -C tags tag -d v1; git -C few tag -d v1
        git -C few config remote.origin.tagOpt --no-tags
        git clone -q --no-checkout {APP} cut; git clone -q --mirror {APP} mirror
        mkdir -p outer/inner/.git; echo mine > outer/file; git -C outer config a.b c
    """)
    states = {
        **following("latest", {
            "url": {"name": "/var/git/other.git", "rev": "main"},
            "mirror": {"name": "/var/git/other.git", "mirror": True},
            "tags": {},
            "few": {"fetch_tags": False},
            "outer/inner": {"force_reset": True},
            "option": {"name": "--upload-pack=touch /srv/ran"},
        }),
        **following("detached", {"annotated": {"rev": "v1"}, "cut": {"rev": "main"}}),
        "a\\..": state("git.config_unset", repo="/srv/outer"),
    }  # fmt: skip
    first = twins.apply_with_pinch(states)
    assert failed(first) == {"outer/inner", "option"}
    assert first["tags"]["changes"] == {"new_tags": ["v1"]} and first["a\\.."]["changes"] == {
        "a.b": ["c"]
    }
    assert not changed(twins.apply_with_pinch(states))
    assert machine.sh("""
        cd /srv; test ! -e ran; cat outer/file cut/file
        git -C url rev-parse --abbrev-ref @{u}; git -C mirror config remote.origin.url
    """).split() == ["mine", "3", "origin/main", "/var/git/other.git"]


def test_a_first_clone_that_is_cut_short_is_made_again(twins):
    machine = twins.pinch_machine
    states = {
        **following("latest", {"latest": {"user": "pi"}}),
        **following("cloned", {"cloned": {}}),
        **following("detached", {"detached": {"rev": "main"}}),
    }
    machine.sh("""
        install -do pi -m 750 /srv/latest
        echo 'file filter=cut' > /tmp/attributes
        git config --system core.attributesFile /tmp/attributes
        git config --system filter.cut.smudge 'kill -9 $PPID'
    """)
    try:
        killed = twins.apply_with_pinch({name: states[name] for name in ("latest", "cloned")})
        assert failed(killed) == {"latest", "cloned"}
        assert ".pinch-clone" not in str(killed)
        assert machine.sh("find /srv -mindepth 1").split() == ["/srv/latest"]
        # What a power cut leaves.
        for name in states:
            machine.sh(f"! git clone -q {APP} /srv/{name}/.pinch-clone")
            machine.sh(f"test -e /srv/{name}/.pinch-clone/.git/index.lock")
    finally:
        machine.sh("git config --system --unset core.attributesFile")

    for test in True, False:
        results = twins.apply_with_pinch(states, test)
        assert not failed(results) and {"latest", "cloned"} <= changed(results), results
    for name in states:
        assert machine.sh(f"cd /srv/{name}; ls -A; git status -s").split() == [".git", "file"]
    assert machine.sh("stat -c '%U %a' /srv/latest; stat -c %U /srv/latest/file").split() == [
        "pi", "750", "pi"
    ]  # fmt: skip
    assert not changed(twins.apply_with_pinch(states))

"""The pkg states and the functions under them, against stock Salt with real apt and dpkg."""

import pytest

from states.apt_repository import PACKAGES, make_repository
from states.twin_machines import changed, failed, make_twins, state

RESET = """
ours=$(dpkg-query -W -f '${Maintainer} ${binary:Package}\\n' | sed -n 's/^Pinch.*> //p')
[ -z "$ours" ] || dpkg --force-all --purge $ours >/dev/null
"""


@pytest.fixture(scope="module")
def repository():
    with make_repository() as made:
        yield made


@pytest.fixture(scope="module")
def shared_twins(repository):
    snapshot = PACKAGES + "cat /etc/tuned.conf* 2>/dev/null || true"
    # In a scope, stock's errors would hold the scope's random name.
    with make_twins("true", snapshot, **{"systemd.scope": False}) as twins:
        # apt's cache misses holds and releases that cancel out in a second. Only Pinch clears it.
        twins.stock_machine.write("/etc/apt/apt.conf.d/no-cache", 'Dir::Cache::pkgcache "";\n')
        repository.attach(twins.stock_machine)
        repository.attach(twins.pinch_machine)
        yield twins


@pytest.fixture
def twins(shared_twins):
    shared_twins.sh(RESET)
    return shared_twins


def install(twins, packages):
    twins.sh(f"exec >/dev/null; apt-get install -y {packages}")


def installed(**arguments):
    return state("pkg.installed", **{"refresh": False, **arguments})


def test_installed(twins):
    install(twins, "cat=2.0 eel=1.5 fox=1.0")
    first, second = twins.converge(
        {
            "ant": state("pkg.installed"),
            "several": installed(pkgs=["ant", {"bee": "1.0"}, {"dog": "1.5*"}, {"fox": ">=1.5"}]),
            "downgrade": installed(name="cat", version="<2.0"),
            "eel": installed(version="1.0", allow_updates=True),
            "gnu": installed(version="latest"),
            "epochal": installed(version="2:1.0"),
            "without epoch": installed(name="epochal", version="1.0"),
            "needy": installed(install_recommends=False),
            "multiarch": installed(pkgs=["libboth:i386", "libboth"]),
            "nothing": installed(pkgs=[]),
        }
    )
    assert set(first) - changed(first) == {"eel", "without epoch", "nothing"}
    assert first["downgrade"]["changes"] == {"cat": {"old": "2.0", "new": "1.5"}}
    assert not changed(second) and not failed(second)


def test_installed_from_a_release_and_again(twins):
    install(twins, "bee")
    results = twins.apply({"ant": installed(fromrepo="backports"), "libboth:amd64": installed()})
    assert results["ant"]["changes"]["ant"]["new"] == "3.0"
    first, second = twins.converge({"bee": installed(reinstall=True)})
    assert changed(first) == changed(second) == {"bee"}


def test_failures(twins):
    results = twins.apply(
        {
            "nosuch": installed(),
            "ant": installed(version="9"),
            "bee": installed(version=">9"),
            "any-postman": installed(),
            "both": installed(pkgs=["ant"], sources=[{"bee": "/bee.deb"}]),
            "absent file": installed(sources=[{"bee": "/bee.deb"}]),
            "unknown": state("pkg.latest", refresh=False),
            "partly": installed(pkgs=["broken", "cat"]),
        }
    )
    assert failed(results) == set(results)
    assert list(results["partly"]["changes"]) == ["cat"]


def test_sources(twins, repository):
    install(twins, "bee=1.0 cat=1.0")
    twins.serve("ant.deb", repository.deb("ant").read_bytes())
    # One change to a state, since Salt names several in no fixed order.
    first, second = twins.converge(
        {
            "served": installed(
                sources=[{"ant": "salt://ant.deb"}, {"cat": repository.deb("cat")}]
            ),
            "newer": installed(sources=[{"bee": repository.deb("bee", "1.5")}]),
            "needy": installed(sources=[{"needy": f"file://{repository.deb('needy')}"}]),
        }
    )
    assert changed(first) == set(first) and "needed" in first["needy"]["changes"]
    assert not changed(second)


def test_holds(twins):
    install(twins, "bee cat dog=1.0 eel fox gnu; apt-mark hold cat dog fox gnu")
    first, second = twins.converge(
        {
            "ant": installed(version="1.0", hold=True),
            "bee": installed(hold=True),
            "cat": installed(hold=False),
            "dog": installed(version="1.5", hold=True, update_holds=True),
            "eel": state("pkg.held"),
            "fox": state("pkg.unheld"),
        }
    )
    assert changed(first) == set(first) and not changed(second)
    twins.converge({"only": state("pkg.held", pkgs=["ant", "cat"], replace=True)})
    assert twins.sh("apt-mark showhold").split() == ["ant", "cat"]
    twins.converge({"none": state("pkg.unheld", all=True)})


def test_latest_and_uptodate_keep_a_changed_configuration(twins):
    install(twins, "ant=1.0 bee cat=1.0 dog=1.0 tuned=1.0")
    twins.sh("echo mine >/etc/tuned.conf")
    first, second = twins.converge(
        {
            "tuned": state("pkg.latest"),
            "several": state("pkg.latest", pkgs=["ant", "bee", "eel"]),
            "dog": state("pkg.latest", fromrepo="backports"),
            "the rest": state("pkg.uptodate"),
        }
    )
    assert first["the rest"]["changes"] == {"cat": {"old": "1.0", "new": "2.0"}}
    assert not changed(second)
    assert twins.sh("cat /etc/tuned.conf") == "mine"


def test_removed_and_purged(twins):
    install(twins, "ant bee cat dog tuned libboth:i386; dpkg --remove tuned")
    first, second = twins.converge(
        {
            "some": state("pkg.removed", pkgs=["ant", "nosuch", "libboth:i386"]),
            "bee": state("pkg.removed", version="<2.0"),
            "cat": state("pkg.removed", version="2.*"),
            "purge": state("pkg.purged", pkgs=["dog", "tuned"]),
        }
    )
    assert changed(first) == {"some", "cat", "purge"} and not changed(second)


def test_a_watch_and_a_wish_to_purge(twins):
    install(twins, "ant bee; echo bee purge | dpkg --set-selections")
    watch = [{"test": "news"}]
    first, _ = twins.converge(
        {
            "news": state("test.succeed_with_changes"),
            "ant": installed(watch=watch),
            "cat": state("pkg.removed", watch=watch),
            "dog": state("pkg.unheld", watch=watch),
            "bee": installed(),
        }
    )
    assert failed(first) == {"dog"} and "purge_desired" in first["bee"]["changes"]


def test_questions(twins):
    install(twins, "ant=1.0 bee tuned libboth libboth:i386; dpkg --remove tuned; apt-mark hold bee")
    assert twins.same("pkg.list_pkgs")["libboth:i386"] == "1.0"
    assert twins.same("pkg.list_pkgs", removed=True, versions_as_list=True) == {"tuned": ["2.0"]}
    for names in (["ant"], ["nosuch"], ["ant", "nosuch"], ["libb*"], []):
        twins.same("pkg.version", *names)
    for names in (["ant"], ["bee"], ["ant", "bee", "cat", "any-postman"]):
        twins.same("pkg.latest_version", *names, refresh=False)
    assert twins.same("pkg.available_version", "bee", fromrepo="backports", refresh=False) == "3.0"
    assert twins.same("pkg.upgrade_available", "ant")
    assert twins.same("pkg.list_upgrades", refresh=False) == {"ant": "2.0"}
    assert twins.same("pkg.version_cmp", "1.0~rc1", "1.0-1") == -1
    assert twins.same("pkg.version_cmp", "None", "3.0") == 1
    assert twins.same("pkg.refresh_db")
    assert twins.same("pkg.refresh_db", cache_valid_time=3600) == {}
    assert twins.same("pkg.get_selections")["hold"] == ["bee"]
    twins.same("pkg.get_selections", "lib*", state="install")
    twins.same("pkg.list_repo_pkgs", "ant", "nosuch")
    assert twins.same("pkg.info_installed", "bash", "libc6", "apt", "tuned")["libc6"]["source"]
    twins.same_error("no packages found matching nosuch", "pkg.info_installed", "nosuch")
    assert twins.same("pkg.owner", "/usr/bin/apt") == "apt"
    twins.same("pkg.owner", "/usr/bin/dpkg", "/nosuch")
    assert twins.same("pkg.file_list", "hostname", "libacl1")["files"]
    twins.same("pkg.file_list", "nosuch")


def test_changing_functions(twins):
    assert len(twins.same("pkg.install", "needy,tuned")) == 4
    twins.same("pkg.install", pkgs=[{"ant": "1.0"}, {"bee": "1.0"}])
    twins.same("pkg.hold", pkgs=["ant"])
    assert list(twins.same("pkg.upgrade", refresh=False)) == ["bee"]
    twins.same("pkg.unhold", pkgs=["ant", "bee", "nosuch"])
    twins.same("pkg.remove", pkgs=["tuned", "needy*"])
    assert twins.same("pkg.autoremove", list_only=True) == ["advised", "needed"]
    twins.same("pkg.autoremove")
    twins.same("pkg.purge", "tuned,ant")
    twins.same_error("Unable to locate package nosuch", "pkg.install", "nosuch")
    twins.check_alike()

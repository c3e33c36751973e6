"""The user and group states, and the user, group and shadow modules."""

import pytest

from states.twin_machines import changed, failed, make_twins, state

HASH = "$6$first$" + "a" * 86
OTHER_HASH = "$6$second$" + "b" * 86

SETUP = """
for group in gpio i2c spi; do groupadd $group; done
groupadd -o -g "$(getent group spi | cut -d: -f3)" spi-alias
for user in ann bob cat; do useradd $user; done
"""
# Salts are random, so hashes with one of full length are left out.
SNAPSHOT = r"""
cat /etc/passwd /etc/group /etc/gshadow
sed -E 's/\$6\$[^$]{16}\$[^:]*/RANDOM/' /etc/shadow
find /home /srv -printf '%p %U %G %m\n' | sort
"""


@pytest.fixture(scope="module")
def twins():
    with make_twins(SETUP, SNAPSHOT) as twins:
        yield twins


def user(**arguments):
    return state("user.present", **arguments)


def group(**arguments):
    return state("group.present", **arguments)


def test_groups(twins):
    twins.sh("""
        for group in g-move g-edit g-set g-empty g-bad g-share g-old; do groupadd $group; done
        gpasswd -M ann,bob g-edit; gpasswd -M ann g-set; gpasswd -M cat g-empty
    """)
    first, second = twins.converge({
        "g-plain": group(),
        "g-system": group(system=True),
        "g-id": group(gid=3000, members=["bob", "ann"]),
        "g-added": group(addusers=["ann"], delusers=["bob"]),
        "g-taken": group(gid=3000),
        "g-twin": group(gid=3000, non_unique=True),
        "g-stranger": group(members=["nobody-known"]),
        "g bad:name": group(),
        "g-move": group(gid="3100"),
        "g-edit": group(addusers=["cat", "ann"], delusers=["bob", "root"]),
        "g-set": group(members=["cat", "bob"]),
        "g-empty": group(members=[]),
        "g-bad": group(gid=3000, addusers=["nobody-known", "ann"]),
        "g-share": group(gid=3000, non_unique=True),
        "g-both": group(members=["ann"], addusers=["bob"]),
        "g-torn": group(addusers=["ann"], delusers=["ann"]),
        "g-old": state("group.absent"),
        "ann": state("group.absent"),
    })  # fmt: skip
    assert failed(first) == {"g-taken", "g-stranger", "g bad:name", "g-bad", "ann"}
    assert changed(second) == {"g-stranger", "g-bad"}
    assert "cannot remove the primary group" in first["ann"]["warnings"][0]


def test_new_users(twins):
    twins.sh("groupadd n-listed; groupadd n-clash")
    gecos = {"fullname": "Zoë O'Neil", "roomnumber": 12, "workphone": "555", "other": "a,b"}
    ageing = {"date": 19000, "mindays": 1, "maxdays": 90, "inactdays": 5, "warndays": 3}
    first, second = twins.converge({
        "n-plain": user(),
        "n-full": user(uid=4000, gid="gpio", home="/srv/full", shell="/bin/bash", **gecos),
        "n-groups": user(groups=["i2c", "spi"], optional_groups=["gpio", "missing"]),
        "n-system": user(system=True, createhome=False, shell="/usr/sbin/nologin", nologinit=True),
        "n-own": user(usergroup=True),
        "n-shared": user(usergroup=False),
        "n-listed": user(groups=["n-listed", "gpio"]),
        "n-twin": user(uid=4000, unique=False, gid=100),
        "n-hash": user(password=HASH, expire=30000, **ageing),
        "n-clear": user(password="two words", hash_password=True),
        "n-empty": user(empty_password=True),
        "n-unset": user(password=False, shell="", uid=None, gid=None, groups=None),
        "n-taken": user(uid=4000),
        "n-clash": user(),
        "n-missing": user(groups=["gpio", "missing", "lost"]),
        "n-comma": user(fullname="Doe, Jo"),
    })  # fmt: skip
    assert failed(first) == {"n-taken", "n-clash", "n-missing", "n-comma"}
    assert len(changed(first)) == 12 and not changed(second)
    assert "UID 4000 is not unique" in first["n-taken"]["warnings"][0]


def test_changed_users(twins):
    names = "shell leave append none alias pending uid gid denied own move moved lost gecos bad"
    twins.sh(f"""
        for name in {names}; do useradd -m -G gpio,spi -c Old,1 c-$name; done
        usermod -g users c-own
        rm -r /home/c-lost
    """)
    first, second = twins.converge({
        "c-shell": user(shell="/bin/bash"),
        "c-leave": user(groups=["i2c", "gpio"]),
        "c-append": user(groups=["i2c"], remove_groups=False),
        "c-none": user(groups=[]),
        "c-alias": user(groups=["gpio", "spi-alias"], optional_groups=["missing"]),
        "c-pending": user(groups=["i2c", "missing"]),
        "c-uid": user(uid=4100, allow_uid_change=True, home="/srv/deep/uid"),
        "c-gid": user(gid="users", allow_gid_change=True),
        "c-denied": user(uid=4101, gid=100),
        "c-own": user(usergroup=True, allow_gid_change=True, groups=["i2c"]),
        "c-move": user(home="/srv/move", createhome=False),
        "c-moved": user(home="/srv/moved", persist_home=True),
        "c-lost": user(),
        "c-gecos": user(fullname="", homephone=5550101, other="x"),
        "c-bad": user(uid=4100, allow_uid_change=True, shell="/bin/dash"),
    })  # fmt: skip
    assert failed(first) == {"c-pending", "c-denied", "c-bad"}
    assert len(changed(first)) == 11 and not changed(second)


def test_passwords_and_ageing(twins):
    twins.sh(f"""
        for name in new kept same clear empty lock unlock age quiet; do
            useradd -m -p '{HASH}' p-$name
        done
        useradd -m p-first
        usermod -L p-unlock
    """)
    first, second = twins.converge({
        "p-new": user(password=OTHER_HASH),
        "p-kept": user(password=OTHER_HASH, enforce_password=False),
        "p-first": user(password=OTHER_HASH, enforce_password=False),
        "p-same": user(password=HASH),
        "p-clear": user(password="1234", hash_password=True),
        "p-empty": user(password=OTHER_HASH, empty_password=True),
        "p-lock": user(password_lock=True),
        "p-unlock": user(password_lock=False),
        "p-age": user(date=0, mindays=2, maxdays=-1, inactdays=0, warndays=1, expire=30000),
        "p-quiet": user(password=HASH, maxdays=30),
    })  # fmt: skip
    assert not failed(first) and len(changed(first)) == 7 and not changed(second)


def test_removed_users(twins):
    twins.sh("""
        for name in kept purged busy forced; do useradd -m -G gpio r-$name; done
        systemd-run -q --service-type=exec --uid=r-busy sleep infinity
        systemd-run -q --service-type=exec --uid=r-forced --unit=forced sleep infinity
    """)
    first, second = twins.converge({
        "r-kept": state("user.absent"),
        "r-purged": state("user.absent", purge=True),
        "r-busy": state("user.absent"),
        "r-forced": state("user.absent", force=True),
    })  # fmt: skip
    # Or the next user to get that uid would be busy.
    twins.sh("systemctl stop forced")
    assert failed(first) == {"r-busy"} and len(changed(first)) == 3 and not changed(second)


def test_user_functions(twins):
    assert twins.same("user.add", "f-one", 4200, groups="gpio,i2c", fullname="One")
    assert twins.same("user.add", "f-one") is False
    for function, value in [
        ("chuid", 4201), ("chgid", 100), ("chshell", "/bin/bash"), ("chhome", "/srv/one"),
        ("chgroups", ["spi"]), ("chfullname", "-c"), ("chroomnumber", 7), ("chworkphone", "w"),
        ("chhomephone", "h"), ("chother", "o"),
    ]:  # fmt: skip
        assert twins.same(f"user.{function}", name="f-one", **{function[2:]: value}), function
    assert twins.same("user.chgroups", "f-one", "gpio", append=True)
    assert twins.same("user.chgroups", "f-one", "missing") is False
    assert twins.same("user.list_groups", "f-one") == ["gpio", "spi", "spi-alias", "users"]
    assert twins.same("user.primary_group", "f-one") == "users"
    assert twins.same("user.info", "f-one") in twins.same("user.getent")
    assert twins.same("user.info", "f-one", root="/")["uid"] == 4201
    assert "f-one" in twins.same("user.list_users")
    assert twins.same("user.info", "unknown") == {}
    twins.same_error("User 'unknown' does not exist", "user.chshell", "unknown", "/bin/sh")
    twins.same_error("User 'root' already exists", "user.rename", "f-one", "root")
    twins.check_alike()
    assert twins.same("user.delete", "f-one", remove=True)
    assert twins.same("user.delete", "f-one") is False
    twins.check_alike()


def test_group_functions(twins):
    assert twins.same("group.add", "f-group", 3200)
    assert twins.same("group.add", "f-group") is False
    assert twins.same("group.chgid", "f-group", 3201)
    assert twins.same("group.chgid", "unknown", 3202) is False
    assert twins.same("group.members", "f-group", "ann,bob")
    assert twins.same("group.adduser", "f-group", "cat")
    assert twins.same("group.adduser", "f-group", "unknown") is False
    assert twins.same("group.deluser", "f-group", "ann")
    assert twins.same("group.deluser", "f-group", "ann")
    assert twins.same("group.info", "f-group")["members"] == ["bob", "cat"]
    assert twins.same("group.info", "f-group", root="/") in twins.same("group.getent")
    assert twins.same("group.delete", "f-group")
    assert twins.same("group.info", "f-group") == {}
    twins.check_alike()


def test_shadow_functions(twins):
    for salt in ("a", "sixteen.chars/16", "more.than.sixteen.of.them", "rounds=1000$pepper"):
        for algorithm in ("sha512", "sha256"):
            assert twins.same(
                "shadow.gen_password", "pässword", crypt_salt=salt, algorithm=algorithm
            )
    assert twins.same("shadow.set_password", "cat", HASH)
    for function in ("lock_password", "lock_password", "unlock_password", "del_password"):
        assert twins.same(f"shadow.{function}", "cat")
        twins.check_alike()
    for field in ("mindays", "maxdays", "inactdays", "warndays", "date"):
        assert twins.same(f"shadow.set_{field}", "cat", len(field))
    assert twins.same("shadow.set_expire", "cat", "2040-01-02")
    assert twins.same("shadow.info", "cat")["expire"] == 25568
    assert twins.same("shadow.info", "unknown")["name"] == ""
    assert "cat" in twins.same("shadow.list_users")
    assert twins.same("shadow.set_password", "unknown", HASH) is False
    assert twins.same("shadow.set_maxdays", "unknown", 1) is False
    assert twins.same("shadow.lock_password", "unknown") is False
    twins.check_alike()


def test_a_locked_password_stays_locked(twins):
    try:
        for password in (HASH, OTHER_HASH):
            states = {"locked": user(password=password, password_lock=True)}
            first, second = twins.apply_with_pinch(states), twins.apply_with_pinch(states)
            assert changed(first) and not (failed(first) or failed(second) or changed(second))
            assert twins.oracle.pinch("shadow.info", "locked").value["passwd"] == f"!{password}"
    finally:
        twins.pinch_machine.sh("userdel -r locked")


def test_secrets_stay_out_of_arguments_logs_and_results(twins):
    machine = twins.pinch_machine
    for program in ("useradd", "usermod", "chpasswd", "passwd"):
        real = machine.sh('command -v "$1"', program)
        spy = f'#!/bin/sh\necho {program} "$@" >>/run/calls\nexec {real} "$@"\n'
        machine.write(f"/usr/local/sbin/{program}", spy, 0o755)
    states = {
        "made": user(name="secret", password="hunter2", hash_password=True),
        "changed": user(name="secret", password=HASH),
        "refused": user(name="secret", password=f"{HASH}\nroot:"),
    }
    twins.oracle.file_roots.write("secret.sls", states)
    try:
        done = twins.oracle.pinch_minion.call("--local", "-l", "debug", "state.apply", "secret")
        calls = machine.sh("cat /run/calls")
        assert machine.sh("getent shadow secret").split(":")[1] == HASH
    finally:
        machine.sh("rm /usr/local/sbin/*; userdel -r secret")
    assert calls.count("chpasswd") == 2 and "The password is no hash" in done.stdout
    for text in (calls, done.stdout, done.stderr):
        assert "hunter2" not in text and "$6$" not in text
    twins.check_alike()


def test_bad_input_changes_nothing(twins):
    pinch = twins.oracle.pinch
    for function in ("user.add", "user.delete", "group.add", "group.delete", "shadow.del_password"):
        assert pinch(function, name="--help").value is False, function
    for complaint, outcome in [
        ("cannot hold a colon", pinch("shadow.set_password", "ann", "x:0")),
        ("cannot hold a comma", pinch("user.chgroups", "ann", ["gpio,sudo"])),
        ("Unsupported char ','", pinch("user.chfullname", "ann", "Doe, Ann")),
        ("Pinch has sha512 and sha256", pinch("shadow.gen_password", "x", algorithm="md5")),
        ("rounds must be from", pinch("shadow.gen_password", "x", crypt_salt="rounds=999999999$a")),
        ("at most 511 bytes", pinch("shadow.gen_password", "x" * 512)),
        ("does not support", pinch("user.add", "someone", local=True)),
    ]:
        assert outcome.status != 0 and complaint in outcome.stderr
    twins.check_alike()


def test_another_root(twins):
    twins.pinch_machine.sh("mkdir -p /opt/image; cp -a /etc /opt/image")
    for function, *args in [
        ("group.add", "inside"),
        ("user.add", "guest", "groups=inside", "createhome=False"),
        ("shadow.set_password", "guest", HASH),
        ("user.rename", "guest", "visitor"),
    ]:
        outcome = twins.oracle.pinch(function, *args, root="/opt/image")
        assert outcome.value is True, outcome.stderr
    info = twins.oracle.pinch("user.info", "visitor", root="/opt/image").value
    assert info["groups"] == ["guest", "inside"]
    twins.check_alike()

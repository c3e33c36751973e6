"""The pip and virtualenv modules and their states, with wheels that are made here."""

import zipfile

import pytest

from library.support import library_twins
from states.twin_machines import changed, failed, state

VENV = "/srv/env"
RELEASES = {"Pump_Driver": ["1.9", "1.10", "2.0rc1"], "valve": ["1.0", "2.0"], "gauge": ["1.0"]}
# An environment that borrows the system's pip takes no time to make.
SETUP = r"""
useradd -m pi; mkdir -p /var/index /opt/pip
ln -s /usr/lib/python3/dist-packages/pip /opt/pip/pip
"""
# Takes a folder and the releases to put in it. Stock Salt asks pip for its version again and again,
# which takes half a second unless it is answered before pip is loaded.
MAKE_ENV = """#!/bin/sh -e
python3 -m venv --without-pip "$1"; cd "$1"/lib/*/site-packages; shift
cat > pip.pth <<'END'
/opt/pip
import os, sys; "--version" in sys.orig_argv and (os.write(1, b"pip 23.0.1"), os._exit(0))
END
for release; do unzip -q /var/index/*/$release-*.whl; done
"""
# In place of what the host's own pip is told.
ENV = {
    "PIP_INDEX_URL": "file:///var/index",
    "PIP_EXTRA_INDEX_URL": "",
    "PIP_FIND_LINKS": "",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
SNAPSHOT = "find /srv -name '*.dist-info' -printf '%p %u\\n' | sort; ls /srv"


def publish(machine):
    for name, versions in RELEASES.items():
        folder = machine.path("/var/index") / name.lower().replace("_", "-")
        folder.mkdir()
        for version in versions:
            with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
                files = {
                    "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
                    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                    "RECORD": f"{name.lower()}/__init__.py,,\n{name}-{version}.dist-info/,,\n",
                }
                for file, content in files.items():
                    wheel.writestr(f"{name}-{version}.dist-info/{file}", content)
                wheel.writestr(f"{name.lower()}/__init__.py", "")
        links = [f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in sorted(folder.iterdir())]
        (folder / "index.html").write_text("<!DOCTYPE html>" + "".join(links))


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT, env=ENV, fileserver_list_cache_time=0) as twins:
        publish(twins.stock_machine)
        publish(twins.pinch_machine)
        twins.write("/usr/local/bin/make-env", MAKE_ENV, 0o755)
        yield twins


def pip(function, **arguments):
    return state(f"pip.{function}", **{"bin_env": VENV, **arguments})


def test_the_states(twins):
    twins.sh("make-env /srv/old gauge-1.0 valve-1.0; make-env /srv/app; make-env /srv/env")
    twins.serve("gauge.txt", b"gauge\n")
    first, second = twins.converge({
        "two": pip("installed", pkgs=["pump.driver >= 1.9, < 1.10", "valve==1.*"]),
        "valve=1": pip("installed"),
        "file": pip("installed", requirements="salt://gauge.txt"),
        "gauge": pip("removed", bin_env="/srv/old"),
        "all": pip("uptodate", bin_env="/srv/old"),
        "/srv/app": state("virtualenv.managed", pip_pkgs=["valve"]),
        "/srv/new": state("virtualenv.managed", env={"VIRTUALENV_NO_SEED": "1"}, python="python3"),
        "/srv/none": state("virtualenv.managed", requirements="salt://none.txt"),
    })  # fmt: skip
    assert first["two"]["changes"] == {"pump-driver==1.9": "Installed", "valve==1.0": "Installed"}
    assert failed(first) == {"valve=1", "/srv/none"} == set(first) - changed(first)
    assert not changed(second)
    assert twins.same("pip.list_all_versions", "pump-driver", VENV) == ["1.9", "1.10"]
    twins.same("virtualenv.get_site_packages", VENV)


def test_where_pinch_differs(twins):
    machine = twins.pinch_machine
    machine.sh(f"""
        rm -rf /srv/*; make-env {VENV}; chown -R pi {VENV}
        python3 -m venv --without-pip /srv/half; rm /srv/half/bin/activate
        mkdir /srv/data; touch /srv/data/readings
    """)
    twins.serve("app/requirements.txt", b"-r ../base.txt # shared\n")
    twins.serve("base.txt", b"Pump_Driver==1.9\nvalve==1.0\n")
    twins.serve("loop.txt", b"-r loop.txt\n")
    results = twins.apply_with_pinch({
        "nested": pip("installed", requirements="salt://app/requirements.txt", user="pi"),
        "valve": pip("installed", upgrade=True, no_index=True, find_links="/var/index/valve"),
        "Pump_Driver": pip("removed"),
        "/srv/half": state("virtualenv.managed", env={"VIRTUALENV_NO_SEED": "1"}),
        "gauge": pip("installed", pkgs=[]),
        "not a virtual environment": state("virtualenv.managed", name="/srv/data", clear=True),
        "include itself": pip("installed", requirements="salt://loop.txt"),
        "is not a package's name": pip("installed", name="--pre"),
        "No matching distribution": pip(
            "installed",
            name="gauge",
            index_url="http://me:hunter2@127.0.0.1:1/",
            extra_args=[{"--retries": 0}],
        ),
    })  # fmt: skip
    assert changed(results) == {"nested", "valve", "Pump_Driver", "/srv/half"}, results
    assert results["valve"]["changes"] == {"valve==2.0": "Installed"}
    assert results.pop("gauge")["result"] is True and machine.path("/srv/data/readings").exists()
    for name in set(results) - changed(results):
        assert results[name]["result"] is False and name in results[name]["comment"]
    assert "hunter2" not in str(results)
    assert not machine.sh("find /tmp -maxdepth 1 -name '.pinch*'; test -e /srv/half/bin/activate")
    path = twins.oracle.pinch("virtualenv.get_resource_path", VENV, "valve", "a'b").value
    assert path.startswith(VENV) and path.endswith("/valve/a'b")

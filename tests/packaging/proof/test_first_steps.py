"""The steps of docs/install.md on a new device, up to its first highstate."""

from harness import Master, wait_for

SITE = """\
pump:
  user.present:
    - system: True
/etc/pump/pump.conf:
  file.managed:
    - source: salt://pump.conf
    - template: jinja
    - makedirs: True
    - user: pump
/etc/systemd/system/pump.service:
  file.managed:
    - contents: |
        [Service]
        ExecStart=/bin/sleep infinity
pump.service:
  service.running:
    - watch:
      - file: /etc/pump/pump.conf
      - file: /etc/systemd/system/pump.service
"""


def test_a_new_device_joins_and_applies_a_highstate(make_machine, package, tmp_path, cleanup):
    master = cleanup.enter_context(Master())
    master.file_roots.write("top.sls", {"base": {"*": ["site"]}})
    master.file_roots.write("site.sls", SITE)
    master.file_roots.write("pump.conf", "rate = {{ pillar.rate }} on {{ grains.os }}\n")
    master.start().set_pillar("*", {"rate": 7})
    machine = make_machine().start()
    machine.bind(tmp_path)
    machine.forward(master.port, master.publish_port)

    assert "Name the master" in machine.sh('apt-get install -y "$1"', package("amd64"))
    machine.write("/etc/salt/minion", {"master": "127.0.0.1", "master_port": master.port})
    machine.sh("systemctl start pinch")
    name = machine.sh("cat /etc/salt/minion_id").strip()
    checked = machine.run("pinch", "check")
    assert f"salt-key -a {name}" in checked.stdout

    since = master.events.mark()
    master.accept(name)
    wait_for(lambda: master.events.find(f"salt/minion/{name}/start", since), "it to join")
    assert "lacking: 0" in machine.sh("pinch check && pinch check --states")
    for changes in (4, 0):
        states = master.publish([name], "state.apply", tgt_type="list").wait().value.values()
        assert [state["result"] for state in states] == [True] * 4
        assert sum(bool(state["changes"]) for state in states) == changes
    assert machine.sh("cat /etc/pump/pump.conf; systemctl is-active pump").splitlines() == [
        "rate = 7 on Debian",
        "active",
    ]

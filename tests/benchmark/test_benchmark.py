"""The parts of the benchmark that its smoke run, which has no peers, does not reach."""

from xml.etree import ElementTree

import pytest

from benchmark import chart, report, work
from benchmark.emulated import guest_memory_kib
from benchmark.round_trips import count_messages
from benchmark.rows import AtMost, FewerThan, Row, ShareOf, WithinTimes, growth
from harness import Tree

ROWS = [
    Row("CPU <ms>", {"Pinch": 2, "Salt": 100}, 1, [ShareOf("Salt", 50), ShareOf("CFEngine", 2)]),
    Row("Trips", {"Pinch": 8, "Salt": 8}, targets=[FewerThan("Salt"), AtMost(8)]),
    growth("Growth", {"Pinch": 10, "Salt": 10}, {"Pinch": 12}, 1.1),
]


def cells(rows):
    lines = report.table(rows).splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[2:-1]] for line in lines]


def test_each_target_gets_its_verdict():
    assert cells(ROWS) == [
        ["2.0", "100.0", "50.0", "1/50 of Salt; 1/2 of CFEngine", "yes; not measured"],
        ["8", "8", "1.00", "fewer than Salt; at most 8", "NO; yes"],
        ["1.20", "-", "-", "at most 1.1", "NO"],
    ]
    wide = Row("Heap", {"narrow": 10, "wide": 16}, targets=[WithinTimes("wide", 1.5, "narrow")])
    assert cells([wide]) == [["10", "16", "1.60", "at most 1.5 times narrow", "NO"]]


def test_the_chart_draws_bars_to_scale():
    drawing = ElementTree.fromstring(chart.svg(ROWS, "a & b"))
    assert [bar.get("width") for bar in drawing.findall("{*}rect[@x]")] == ["10", *["520"] * 3]
    assert chart.svg(ROWS[2:], "") is None


def test_only_whole_messages_count_as_requests():
    handshake, delimiter = bytes(64) + b"\x04\x05READY", b"\x01\x00"
    short, long = b"\x00\x02hi", b"\x02" + (300).to_bytes(8, "big") + bytes(300)
    assert count_messages(handshake + delimiter + long + delimiter + short) == 2


def test_a_mapping_that_grew_while_it_was_read_counts_once():
    smaps = "".join(
        f"{addresses} {access} 00000000 00:00 {inode}\nAnonymous: {anonymous} kB\n"
        for addresses, access, inode, anonymous in (
            ("1000000000-1000002000", "rw-p", 7, 4),
            ("1000002000-1000102000", "rw-p", 0, 900),
            ("1000102000-1000103000", "---p", 0, 0),
            ("1000002000-1000103000", "rw-p", 0, 904),
            ("7f0000000000-7f0000001000", "rw-p", 0, 4),
        )
    )
    assert guest_memory_kib(smaps) == {
        "heap and stacks": 904,
        "all anonymous memory": 908,
        "mapped files": 8,
        "all mappings": 1036,
    }


def test_work_that_was_not_done_is_refused(tmp_path):
    with pytest.raises(RuntimeError, match="as None"):
        work.check_files("Pinch", Tree(tmp_path))
    for result in (["an error"], {"a": {"result": False, "changes": {}}}):
        with pytest.raises(RuntimeError, match="did not pass"):
            work.check_states("Pinch", result, 1)

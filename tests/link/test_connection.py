"""Connections that are hostile, dead, slow or somewhere else."""

import socket

import psutil
import pytest

from harness import free_port, wait_for

HOSTILE_FRAMES = {
    "over the limit of 16 MiB": b"\x02" + (1 << 40).to_bytes(8),
    "more than 2 frames": b"\x01\x00" * 1000,
    "over 1024 bytes": b"\x06" + (1 << 40).to_bytes(8),
}


@pytest.mark.parametrize("reason", HOSTILE_FRAMES)
def test_a_hostile_frame_costs_only_the_connection(mock, join, make_relay, reason):
    relay = make_relay(mock.publish_port)
    agent = join(publish_port=relay.port)
    relay.inject(HOSTILE_FRAMES[reason])
    mock.wait_for_subscriptions(2)
    assert mock.run("test.ping") is True
    assert reason in agent.log


@pytest.mark.parametrize(
    ("greeting", "reason"),
    [(b"", "no answer in 1s"), (b"HTTP/1.1 400 Bad Request\r\n", "does not speak ZeroMQ")],
)
def test_a_port_with_no_master_behind_it_is_named(make_agent, greeting, reason):
    with socket.create_server(("127.0.0.1", port := free_port())) as server:
        server.settimeout(60)
        agent = make_agent(master_port=port, auth_timeout=1).start()
        with server.accept()[0] as connection:
            connection.sendall(greeting)
            agent.wait_for_log(reason)


def test_a_link_that_only_acknowledges_is_replaced(mock, join, make_relay):
    relay = make_relay(mock.publish_port)
    agent = join(publish_port=relay.port, heartbeat_interval=1)
    relay.forget()
    mock.wait_for_subscriptions(2)
    assert mock.run("test.ping") is True
    assert "nothing was heard for 2s" in agent.log


def test_slow_transfers_are_not_taken_for_a_dead_link(mock, join, make_relay):
    requests, publishes = (make_relay(port, 50_000) for port in [mock.port, mock.publish_port])
    timers = {"heartbeat_interval": 2, "return_retry_timer": 3, "return_retry_timer_max": 3}
    ports = {"master_port": requests.port, "publish_port": publishes.port}
    agent = join(return_retry_tries=1, **ports, **timers)
    # Six seconds down, and twice that up, since a return repeats the arguments.
    text = "x" * 300_000
    mock.publish(mock.job("large", fun="test.echo", arg=[text]))
    assert mock.wait_for_return("large")["return"] == text
    assert (publishes.connections, len(mock.returns("large"))) == (1, 1)
    assert "_return" not in agent.log


def test_reconnecting_leaves_no_descriptor_behind(mock, join, make_relay):
    relay = make_relay(mock.publish_port)
    process = psutil.Process(join(publish_port=relay.port).pid)
    descriptors = process.num_fds()
    for count in range(2, 22):
        relay.cut()
        mock.wait_for_subscriptions(count)
    assert mock.run("test.ping") is True
    # A few request connections may be open for a while; a leak would add twenty.
    wait_for(lambda: process.num_fds() < descriptors + 20, "descriptors to be closed")


def test_a_large_job_leaves_no_memory_behind(mock, join):
    process = psutil.Process(join().pid)

    def anonymous():
        memory = process.memory_info()
        return memory.rss - memory.shared

    limit, text = anonymous() + 512 * 1024, "x" * 3_000_000
    assert mock.run("test.echo", text) == text
    wait_for(lambda: anonymous() < limit, "the memory to be given back")


def test_failover_moves_to_the_next_master(mock, make_mock, join):
    spare = make_mock()
    spare.key = mock.key
    masters = [f"127.0.0.1:{port}" for port in [free_port(), mock.port, spare.port]]
    join(master=masters, master_type="failover")
    assert spare.sign_ins == []
    mock.close()
    spare.wait_for_subscriptions(1)
    assert spare.run("test.ping") is True


def test_ipv6(make_mock, make_agent):
    master = make_mock("::1")
    make_agent(master=f"[::1]:{master.port}").start()
    master.wait_for_subscriptions(1)
    assert master.run("test.ping") is True

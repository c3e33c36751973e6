"""Does for one master what `salt`, `salt-key` and `salt-run state.event` do."""

import asyncio
import functools
import threading
import time
from pathlib import Path
from typing import Any

import salt.channel.client
import salt.client
import salt.config
import salt.key
import salt.utils.event
from channel import Channel


class MasterClient:
    def __init__(self, opts: Any) -> None:
        self._opts = opts

    @functools.cached_property
    def _client(self) -> Any:
        return salt.client.LocalClient(mopts=self._opts)

    @functools.cached_property
    def _keys(self) -> Any:
        return salt.key.get_key(self._opts)

    @functools.cached_property
    def _bus(self) -> Any:
        return salt.utils.event.get_master_event(self._opts, self._opts["sock_dir"], listen=False)

    def _connect(self) -> Any:
        uri = f"tcp://{self._opts['interface']}:{self._opts['ret_port']}"
        return salt.channel.client.ReqChannel.factory(self._opts, crypt="clear", master_uri=uri)

    def ping(self, timeout: float) -> None:
        """Returns once a worker has answered."""
        with self._connect() as requests:
            requests.send({"cmd": "ping"}, timeout=timeout)

    def publish(self, **request: Any) -> Any:
        return self._client.pub(**request)

    def publish_many(self, minion: str, calls: list[tuple[str, list[Any]]]) -> list[str]:
        """The requests of `pub`, without its new connection for each."""
        prepare = self._client._prep_pub
        with self._connect() as requests:
            loads = (prepare([minion], fun, arg, "list", "", "", 60) for fun, arg in calls)
            return [requests.send(load)["load"]["jid"] for load in loads]

    def key(self, action: str, **arguments: Any) -> Any:
        return dict(getattr(self._keys, action)(**arguments))

    def fire(self, tag: str, data: Any) -> None:
        self._bus.fire_event(data, tag)


def forward_events(opts: Any, channel: Channel) -> None:
    asyncio.set_event_loop(asyncio.new_event_loop())
    # The bus comes up before the workers, so joining it now misses no minion's event.
    while not Path(opts["sock_dir"], "master_event_pub.ipc").exists():
        time.sleep(0.05)
    bus = salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=True)
    while True:
        if event := bus.get_event(wait=60, full=True, auto_reconnect=True):
            channel.send("event", (event["tag"], event["data"]))


def main() -> None:
    channel = Channel()
    opts = salt.config.master_config(channel.config_file)
    threading.Thread(target=forward_events, args=(opts, channel), daemon=True).start()
    channel.serve(MasterClient(opts))


if __name__ == "__main__":
    main()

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

    def ping(self, timeout: float) -> None:
        """Returns once a worker has answered."""
        uri = f"tcp://{self._opts['interface']}:{self._opts['ret_port']}"
        factory = salt.channel.client.ReqChannel.factory
        with factory(self._opts, crypt="clear", master_uri=uri) as requests:
            requests.send({"cmd": "ping"}, timeout=timeout)

    def publish(self, **request: Any) -> Any:
        return self._client.pub(**request)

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

"""Runs `salt-call --local --out=json` many times for the price of one start."""

import os
import sys
import tempfile
import traceback
from typing import Any

import salt.cli.caller
import salt.config
from channel import Channel


class StockCaller:
    def __init__(self, config_file: str) -> None:
        self._config_file = config_file
        self._caller: Any = None

    def load(self) -> None:
        """Reads configuration, grains and pillar afresh."""
        opts = salt.config.minion_config(self._config_file)
        opts.update(file_client="local", local=True, output="json", print_metadata=False)
        self._caller = salt.cli.caller.Caller.factory(opts)

    def call(self, function: str, words: list[str]) -> tuple[int, str, str]:
        """Returns exit status, output and error output. A fork keeps each call to itself."""
        # Loaded here, the module is there for later calls too.
        self._caller.minion.functions.get(function)
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            if (child := os.fork()) == 0:
                os.dup2(stdout.fileno(), 1)
                os.dup2(stderr.fileno(), 2)
                status = self._run(function, words)
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            stdout.seek(0)
            stderr.seek(0)
            return status, stdout.read(), stderr.read()

    def _run(self, function: str, words: list[str]) -> int:
        try:
            self._caller.opts.update(fun=function, arg=words)
            self._caller.run()
        except SystemExit as stop:
            if stop.code is None or isinstance(stop.code, int):
                return (stop.code or 0) & 0xFF
            print(stop.code, file=sys.stderr)
            return 1
        except BaseException:
            traceback.print_exc()
            return 1
        return 0


if __name__ == "__main__":
    channel = Channel()
    channel.serve(StockCaller(channel.config_file))

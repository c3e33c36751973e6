"""Runs in Salt's venv. Answers many questions for the price of one start, as JSON."""

import json
import sys
from typing import Any

import salt.config
import salt.minion
import salt.output
import salt.utils.args


def options(config_file: str) -> Any:
    return salt.config.minion_config(config_file)


def arguments(words: list[str]) -> Any:
    def function(*args: Any, **kwargs: Any) -> None:
        pass

    parsed = salt.utils.args.parse_input(words)
    args, kwargs = salt.minion.load_args_and_kwargs(function, parsed)
    return {"args": args, "kwargs": kwargs}


def printed(word: str, outputter: str, settings: dict[str, Any]) -> Any:
    opts = {**salt.config.DEFAULT_MINION_OPTS, "color": False, **settings}
    data = {"local": salt.utils.args.yamlify_arg(word)}
    text = salt.output.try_printout(data, outputter, opts)
    return f"{text}\n" if text else ""


def _plain(value: Any) -> Any:
    """Salt wraps its options in mappings and lists of its own."""
    return {key: value[key] for key in value} if hasattr(value, "keys") else list(value)


if __name__ == "__main__":
    question = globals()[sys.argv[1]]
    json.dump([question(*case) for case in json.load(sys.stdin)], sys.stdout, default=_plain)

"""The exceptions that a minion's modules raise and catch."""

from __future__ import annotations

from typing import Any


class SaltException(Exception):
    def __init__(self, message: Any = "") -> None:
        self.message = self.strerror = str(message)
        super().__init__(self.message)

    def pack(self) -> dict[str, Any]:
        return {"message": str(self), "args": self.args}


class CommandExecutionError(SaltException):
    def __init__(self, message: Any = "", info: Any = None) -> None:
        self.error = message.decode() if isinstance(message, bytes) else str(message)
        self.info = info
        rest = {k: v for k, v in info.items() if k != "changes"} if isinstance(info, dict) else info
        self.strerror_without_changes = self._with(rest)
        super().__init__(self._with(info))

    def _with(self, info: Any) -> str:
        if not info:
            return self.error
        lead = self.error and self.error + (" " if self.error[-1] in ".?!" else ". ")
        return f"{lead}Additional info follows:\n\n" + "\n".join(_nested(info))


def _nested(value: Any, indent: str = "", bullet: str = "") -> list[str]:
    """As the outputter of that name shows it."""
    lines = []
    if isinstance(value, dict):
        lines = [indent + "-" * 10] if indent else []
        for key in sorted(value, key=str):
            lines += [f"{indent}{key}:", *_nested(value[key], indent + "    ")]
    elif isinstance(value, (list, tuple)):
        for item in value:
            if isinstance(item, (list, tuple, dict)):
                marker = "" if isinstance(item, dict) else "- "
                lines += [f"{indent}|_", *_nested(item, indent + "  ", marker)]
            else:
                lines += _nested(item, indent, "- ")
    else:
        for line in str(value).splitlines():
            lines.append(indent + (" " * len(bullet) if lines else bullet) + line)
    return lines


class SaltRenderError(SaltException):
    def __init__(self, message: Any, line_num: int | None = None, buf: str = "") -> None:
        self.error, self.line_num, self.buffer = message, line_num, buf
        super().__init__(f"{message}; line {line_num}" if line_num and buf else message)


class SaltInvocationError(SaltException, TypeError): ...


class ArgumentValueError(CommandExecutionError): ...


class CheckError(CommandExecutionError): ...


class InvalidConfigError(CommandExecutionError): ...


class CommandNotFoundError(SaltException): ...


class FileLockError(SaltException): ...


class LoaderError(SaltException): ...


class MinionError(SaltException): ...


class PkgParseError(SaltException): ...


class SaltClientError(SaltException): ...


class SaltConfigurationError(SaltException): ...


class SaltReqTimeoutError(SaltException): ...


class TemplateError(SaltException): ...


class TimedProcTimeoutError(SaltException): ...


class TimeoutError(SaltException): ...


def get_error_message(error: BaseException) -> Any:
    return error.args[0] if error.args else ""

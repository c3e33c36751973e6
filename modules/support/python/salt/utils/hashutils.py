"""Digests and Base64."""

from __future__ import annotations

import base64
import hashlib
from typing import Any, Callable

from .stringutils import to_bytes


def _digester(form: str) -> Callable[[Any], str]:
    return lambda instr: hashlib.new(form, to_bytes(instr)).hexdigest()


md5_digest, sha1_digest = _digester("md5"), _digester("sha1")
sha256_digest, sha512_digest = _digester("sha256"), _digester("sha512")


def base64_b64encode(instr: Any) -> str:
    return base64.b64encode(to_bytes(instr)).decode()


def base64_b64decode(instr: Any) -> str | bytes:
    decoded = base64.b64decode(to_bytes(instr))
    try:
        return decoded.decode()
    except UnicodeDecodeError:
        return decoded


def get_hash(path: str, form: str = "sha256", chunk_size: int = 65536) -> str:
    if form not in hashlib.algorithms_guaranteed:
        raise ValueError(f"Invalid hash type: {form}")
    digest = hashlib.new(form)
    with open(path, "rb") as file:
        while chunk := file.read(chunk_size):
            digest.update(chunk)
    return digest.hexdigest()

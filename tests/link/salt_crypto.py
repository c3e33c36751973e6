"""The master's half of Salt's cryptography, sharing no code with Pinch or Salt."""

import base64
import hmac
import os
from typing import Any

import msgpack
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_OAEP = padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None)
_PREFIX = b"pickle::"


def pack(value: Any) -> bytes:
    """Bytes travel as `str`, as they do from a real master."""
    return bytes(msgpack.packb(value, use_bin_type=False))


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, strict_map_key=False)


def wrap(public_pem: str, secret: bytes) -> bytes:
    key = serialization.load_pem_public_key(public_pem.encode())
    assert isinstance(key, rsa.RSAPublicKey)
    return key.encrypt(secret, _OAEP)


class RsaKey:
    def __init__(self) -> None:
        self._key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        self.public_pem = self._key.public_key().public_bytes(*form).decode().strip()

    def unwrap(self, wrapped: bytes) -> bytes:
        return self._key.decrypt(wrapped, _OAEP)

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message, padding.PKCS1v15(), hashes.SHA1())

    def sign_x931(self, message: bytes) -> bytes:
        numbers, size = self._key.private_numbers(), self._key.key_size // 8
        modulus = numbers.public_numbers.n
        block = b"\x6b" + b"\xbb" * (size - len(message) - 3) + b"\xba" + message + b"\xcc"
        signature = pow(int.from_bytes(block), numbers.d, modulus)
        return min(signature, modulus - signature).to_bytes(size)


class SymmetricKey:
    def __init__(self) -> None:
        secret = os.urandom(56)
        self.text = base64.b64encode(secret)
        self._cipher, self._mac = algorithms.AES(secret[:24]), secret[24:]

    def seal(self, value: Any, nonce: str = "") -> bytes:
        plain, iv = _PREFIX + nonce.encode() + pack(value), os.urandom(16)
        filler = 16 - len(plain) % 16
        encryptor = Cipher(self._cipher, modes.CBC(iv)).encryptor()
        covered = iv + encryptor.update(plain + bytes([filler]) * filler)
        return covered + hmac.digest(self._mac, covered, "sha256")

    def open(self, sealed: bytes) -> Any:
        """The value inside, or None if another key sealed it."""
        covered, tag = sealed[:-32], sealed[-32:]
        if hmac.digest(self._mac, covered, "sha256") != tag:
            return None
        plain = Cipher(self._cipher, modes.CBC(covered[:16])).decryptor().update(covered[16:])
        return unpack(plain[len(_PREFIX) : -plain[-1]])

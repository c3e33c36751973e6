"""RSA keys in the form that Salt stores."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa


@dataclass(frozen=True)
class KeyPair:
    """Both halves of a key, as PEM text."""

    private: str
    public: str

    @classmethod
    def generate(cls, bits: int = 2048) -> Self:
        key = rsa.generate_private_key(public_exponent=65537, key_size=bits)
        pem = serialization.Encoding.PEM
        private = key.private_bytes(
            pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
        return cls(private.decode(), public.decode())

    def save(self, pki_dir: Path, name: str) -> None:
        """Writes `NAME.pem` and `NAME.pub`."""
        pki_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        private = pki_dir / f"{name}.pem"
        private.unlink(missing_ok=True)
        private.write_text(self.private)
        private.chmod(0o400)
        (pki_dir / f"{name}.pub").write_text(self.public)


@functools.cache
def shared_key() -> KeyPair:
    """One key for all the minions whose key is beside the point."""
    return KeyPair.generate()

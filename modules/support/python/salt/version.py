"""The release of Salt that Pinch follows."""

from ._pinch.channel import ask

__version_info__ = tuple(ask("salt_version"))
__version__ = ".".join(map(str, __version_info__))

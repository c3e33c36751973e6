"""Users and their groups."""

from __future__ import annotations

import grp
import os
import pwd


def get_user() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


def get_uid(user: str | None = None) -> int | None:
    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


def get_gid(group: str | None = None) -> int | None:
    try:
        return os.getegid() if group is None else grp.getgrnam(group).gr_gid
    except KeyError:
        return None


def get_default_group(user: str) -> str:
    return grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name


def get_group_list(user: str, include_default: bool = True) -> list[str]:
    if get_uid(user) is None:
        return []
    default = pwd.getpwnam(user).pw_gid
    gids = {gid for gid in os.getgrouplist(user, default) if include_default or gid != default}
    return sorted(grp.getgrgid(gid).gr_name for gid in gids)

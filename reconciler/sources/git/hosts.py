"""Whether a host is this machine, going by how it is written. To trust a host takes certainty; to refuse one, a doubt."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address


def is_this_machine(host: str) -> bool:
    number = _number(host)
    return number.is_loopback if number else host == "localhost"


def may_be_this_machine(host: str, own_name: str = "") -> bool:
    host = host.rstrip(".")
    if is_this_machine(host) or host in ("", own_name) or "localhost" in host.split("."):
        return True
    number = _number(host)
    if number:
        return number.is_unspecified or number.is_link_local
    return bool(re.fullmatch(r"0x[\da-f]*|\d+", host.rpartition(".")[2]))  # the system reads 127.1 as a number too


def _number(host: str) -> IPv4Address | IPv6Address | None:
    try:
        number = ip_address(host)
    except ValueError:
        return None
    return getattr(number, "ipv4_mapped", None) or number

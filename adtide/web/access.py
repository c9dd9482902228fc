"""Where HTTP listens, and who may talk to it there."""

import ipaddress
import socket
from base64 import b64decode
from dataclasses import dataclass, field
from hmac import compare_digest
from urllib.parse import urlsplit

from models.errors import UserError


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    token: str | None = field(default=None, repr=False)

    @classmethod
    def checked(cls, address: str, token: str | None) -> "Access":
        """Refuses an address that is malformed, cannot be listened on, or is open to others without a token."""
        host, _, port = address.rpartition(":")
        if not (port.isascii() and port.isdigit() and int(port) < 65_536) or "/" in host:
            raise UserError(f"Give the HTTP address as HOST:PORT, such as 127.0.0.1:8080, and not {address!r}.")
        access = cls(host.strip("[]") or "127.0.0.1", int(port), token and token.strip())
        if not (access.token or _is_loopback(access.host)):
            raise UserError(f"HTTP on {address} would be open to other machines. Set ADTIDE_TOKEN, or use 127.0.0.1.")
        access.listen().close()
        return access

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family, backlog=1_024)
        except (OSError, TypeError) as error:
            raise UserError(f"Cannot serve HTTP on {self.host}:{self.port}: {error}") from None

    def knows(self, authorization: str) -> bool:
        """Programs send the token as a bearer token, and a browser as the password of any user."""
        scheme, _, secret = authorization.partition(" ")
        try:
            given = {
                "bearer": lambda: secret.strip().encode(),
                "basic": lambda: b64decode(secret).partition(b":")[2],
            }[scheme.lower()]()
        except (KeyError, ValueError):
            return False
        return self.token is not None and compare_digest(given, self.token.encode())


def names_loopback(host_header: str) -> bool:
    """A web page can point its own name at 127.0.0.1, but then that name is in the Host header."""
    try:
        return _is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

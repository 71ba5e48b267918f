"""The `link` of a drive: a TCP address or a serial port, and how to open each without blocking."""

import contextlib
import socket
import struct
import termios
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import serial

from poseloop.errors import InputError

_EXAMPLES = 'write "tcp://192.168.0.11:502" or "rtu:///dev/ttyUSB0?baud=115200"'


@dataclass(frozen=True)
class TcpLink:
    host: str
    port: int

    def __str__(self) -> str:
        return f"tcp://[{self.host}]:{self.port}" if ":" in self.host else f"tcp://{self.host}:{self.port}"

    def resolved(self) -> "TcpLink":
        """The same link by number, since looking up a name can block."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise InputError(f"{self}: no address is known for {self.host}; use its IP address") from None
        first = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return TcpLink(str(first[4][0]), self.port)

    def open(self) -> socket.socket:
        """A socket that has started to connect."""
        port = socket.socket(socket.AF_INET6 if ":" in self.host else socket.AF_INET)
        port.setblocking(False)
        port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Closing discards what is unsent. Otherwise an old set-point could arrive once a cable is back.
        port.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        try:
            port.connect((self.host, self.port))
        except BlockingIOError:
            pass
        except OSError:
            port.close()
            raise
        return port


@dataclass(frozen=True)
class RtuLink:
    device: str
    baud: int
    parity: str = "N"
    stopbits: int = 1

    def __str__(self) -> str:
        return f"rtu://{self.device}?baud={self.baud}"

    @property
    def byte_ns(self) -> int:
        """How long one byte takes on the wire."""
        return (9 + (self.parity != "N") + self.stopbits) * 10**9 // self.baud

    @property
    def gap_ns(self) -> int:
        """The silence between frames: 3.5 bytes, and 1.75 ms above 19200 baud."""
        return max(7 * self.byte_ns // 2, 1_750_000)

    def open(self) -> serial.Serial:
        """The port, locked so that no second master can talk over us."""
        try:
            port = serial.Serial(
                self.device, self.baud, parity=self.parity, stopbits=self.stopbits, timeout=0, exclusive=True
            )
        except (termios.error, ValueError):
            raise OSError("the port does not take this baud rate, parity or stopbits") from None
        # A USB adapter otherwise holds each reply for up to 16 ms. Other ports have no such setting.
        with contextlib.suppress(ValueError, NotImplementedError):
            port.set_low_latency_mode(True)
        return port


Link = TcpLink | RtuLink


def parse_link(text: str) -> Link:
    """Raises ValueError, with the remedy, for anything but a TCP or RTU link."""
    try:
        url = urlsplit(text.strip())
        port = url.port
    except ValueError as error:
        raise ValueError(f"link is {text!r}: {error}; {_EXAMPLES}") from None
    if url.scheme == "tcp" and url.hostname and port != 0 and url.path in ("", "/") and not url.query:
        return TcpLink(url.hostname, port or 502)
    if url.scheme != "rtu" or url.netloc or not url.path:
        raise ValueError(f"link is {text!r}; {_EXAMPLES}")

    options = dict(parse_qsl(url.query, keep_blank_values=True))
    baud = options.pop("baud", "")
    parity = options.pop("parity", "N").upper()
    stopbits = options.pop("stopbits", "1")
    if options:
        raise ValueError(f"link has the option {min(options)!r}; the options are baud, parity and stopbits")
    if not baud.isdecimal() or not 300 <= int(baud) <= 12_000_000:
        raise ValueError(f"link is {text!r}; give the baud rate, as in ?baud=115200")
    if parity not in ("N", "E", "O") or stopbits not in ("1", "2"):
        raise ValueError(f"link is {text!r}; parity is N, E or O, and stopbits is 1 or 2")
    return RtuLink(url.path, int(baud), parity, int(stopbits))

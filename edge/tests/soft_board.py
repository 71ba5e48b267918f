"""A real MicroPython interpreter behind a pseudo-terminal, made to behave as a board does on its USB port.

The unix port exits where a board would reset, so this relay starts it again: into main.py, or back into the
raw REPL if that is where it was. Its folder is the board's flash memory.
"""

import contextlib
import os
import select
import signal
import subprocess
import termios
import threading
import time
import tty

from support import program

HEAP = "128K"

# The unix port has no UART. This one is a serial device of the host, behind an RS-485 driver.
MACHINE = """
import io, select
class Pin:
    OUT = 1
    def __init__(self, name):
        self.level = None
        Pin.last = self
    def init(self, mode, value):
        self.level = value
    def value(self, level):
        self.level = level
class UART(io.IOBase):
    def __init__(self, number, baud, parity, stop, timeout, tx, rx):
        if number != 1:
            raise ValueError("UART(%d) doesn't exist" % number)
        self.file = open({device!r}, "r+b")
        self.poller = select.poll()
        self.poller.register(self.file, select.POLLIN)
    def ioctl(self, request, flags):
        if request == 3:
            return flags & select.POLLIN if self.poller.poll(0) else 0
        return self.file.fileno() if request == 10 else -1
    def readinto(self, space):
        count = 0
        while count < len(space) and self.poller.poll(0):
            count += self.file.readinto(memoryview(space)[count : count + 1])
        return None if Pin.last.level else count or None
    def read(self, size):
        space = bytearray(size)
        count = self.readinto(space)
        return count and bytes(space[:count])
    def write(self, data):
        return self.file.write(data) if Pin.last.level else len(data)
    def flush(self):
        pass
"""


def micropython(folder, *arguments, heap=HEAP, **options):
    """Start the interpreter, with `folder` as all that it can import from."""
    command = [program("micropython", "conda-forge's micropython"), "-X", f"heapsize={heap}", *arguments]
    return subprocess.Popen(command, cwd=folder, env={"MICROPYPATH": ":.frozen"}, **options)


class SoftBoard:
    """Set `cut_after` to lose power once that many bytes are `received`."""

    def __init__(self, folder, heap=HEAP):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self._heap = heap
        self._usb, self._usb_end = os.openpty()
        tty.setraw(self._usb_end)
        os.set_blocking(self._usb, False)
        self.port = os.ttyname(self._usb_end)
        self.output = b""
        self.received = 0
        self.cut_after = None
        self.on_input = lambda: None
        self.was_cut = threading.Event()
        self._process = self._console = None
        self._in_main = self._raw = False
        self._lock, self._on = threading.Lock(), True
        self._thread = threading.Thread(target=self._relay)

    def __enter__(self):
        self.power_cycle()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._on = False
        self._thread.join()
        self._kill()
        os.close(self._usb)
        os.close(self._usb_end)

    def attach_uart(self, device):
        """Make UART 1 an RS-485 port on this device. It sends only while its last pin is high."""
        (self.folder / "machine.py").write_text(MACHINE.format(device=device))

    def send_signal(self, number):
        self._process.send_signal(number)

    def power_cycle(self):
        with self._lock:
            termios.tcflush(self._usb, termios.TCIOFLUSH)
            termios.tcflush(self._usb_end, termios.TCIOFLUSH)
            self.cut_after, self.received, self.output = None, 0, b""
            self.was_cut.clear()
            self._boot()

    def _kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            os.close(self._console)
        self._process = None

    def _start(self, *arguments):
        self._kill()
        self._console, end = os.openpty()
        tty.setraw(end)
        self._process = micropython(
            self.folder, *arguments, heap=self._heap, stdin=end, stdout=end, stderr=end
        )
        os.close(end)
        self._in_main, self._raw = bool(arguments), False

    def _boot(self):
        self._start("main.py") if (self.folder / "main.py").exists() else self._repl()

    def _repl(self):
        self._start()
        self._pass_until(b">>> ")

    def _pass_output(self):
        """Returns what the interpreter printed, or nothing once it has exited."""
        try:
            data = os.read(self._console, 4096)
        except OSError:
            return b""
        self._print(data)
        return data

    def _pass_until(self, ending):
        seen = b""
        while not seen.endswith(ending) and (data := self._pass_output()):
            seen += data

    def _print(self, data):
        self.output = (self.output + data)[-4096:]
        raw_at, friendly_at = self.output.rfind(b"raw REPL;"), self.output.rfind(b">>> ")
        self._raw = raw_at > friendly_at if raw_at != friendly_at else self._raw
        with contextlib.suppress(BlockingIOError):  # Nobody is listening.
            os.write(self._usb, data)

    def _exited(self):
        if self._in_main:
            return self._repl()
        raw = self._raw
        self._print(b"MPY: soft reboot\r\n")
        if raw:
            self._repl()
            os.write(self._console, b"\x01")
        else:
            self._boot()

    def _take_input(self):
        self.on_input()
        data = os.read(self._usb, 4096)
        self.received += len(data)
        if self.cut_after is not None and self.received >= self.cut_after:
            self._kill()
            self.was_cut.set()
        elif not self._in_main:
            os.write(self._console, data)
        elif b"\x03" in data:
            self._process.send_signal(signal.SIGINT)
            self._pass_until(b"never")
            self._repl()
            os.write(self._console, data.partition(b"\x03")[2])

    def _relay(self):
        while self._on:
            with self._lock:
                ready = select.select([self._usb, self._console], [], [], 0.02)[0] if self._process else None
                if ready and self._console in ready:
                    if not self._pass_output():
                        self._exited()
                elif ready:
                    self._take_input()
            if not ready:
                time.sleep(0.001)

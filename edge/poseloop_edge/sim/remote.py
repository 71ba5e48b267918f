"""Runs the simulator in a process of its own, and steers it from Python."""

import json
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from poseloop.errors import PoseloopError
from poseloop.files import StrPath
from poseloop.rig import Rig
from poseloop_edge.sim.truth import DriveState, Truth


class Simulator:
    """`poseloop sim` as a context manager. Drives count from 0.

    `options` are those of the command, such as `period_ms=10` or `link="rtu"`. `settings` are laid over
    the site file that it writes.
    """

    def __init__(
        self, rig: StrPath, site: StrPath, settings: Mapping[str, Any] | None = None, **options: Any
    ) -> None:
        self.site = Path(site)
        self.rig = Rig.load(rig)
        self.as_built = Rig.load(options.get("as_built") or rig)
        command = [sys.executable, "-m", "poseloop", "sim", str(rig), "--site", str(site), "--console"]
        command += ["--settings", json.dumps(settings or {})]
        for name, value in options.items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                command.append(f"--{flag}" if value else f"--no-{flag}")
            elif value is not None:
                command += [f"--{flag}", *map(str, np.atleast_1d(value).tolist())]
        pipe = subprocess.PIPE
        # In a session of its own, Ctrl-C leaves the drives up until their master has stopped them.
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True
        )
        self._lock = threading.Lock()
        self._deformation = np.zeros(6)
        self.pid = self._process.pid
        self.drives()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.kill()
            self._process.communicate()

    def truth(self, at_ns: int | None = None) -> Truth:
        """The as-built machine now, or at a time.monotonic_ns() within the last minute."""
        return Truth(
            self.as_built, np.array(self._ask("truth", at_ns=at_ns and int(at_ns))), self._deformation
        )

    def deform(self, by: ArrayLike) -> None:
        """From now on the true pose is off by these six amounts, unseen by any drive, as by heat or a load."""
        amounts = np.asarray(by, dtype=np.float64)
        self._ask("deform", by=amounts.tolist())
        self._deformation = amounts

    def drives(self) -> list[DriveState]:
        return msgspec.convert(self._ask("drives"), list[DriveState])

    def writes(self) -> list[tuple[int, int, int, list[int]]]:
        """(time_ns, drive, address, words) for each write since the last call."""
        return msgspec.convert(self._ask("writes"), list[tuple[int, int, int, list[int]]])

    def push(self, drive: int, q: float) -> None:
        """Start moving an actuator by hand, at its top speed."""
        self._ask("push", drive=int(drive), q=float(q))

    def inject(
        self, drive: int, kind: str, count: int = 1, seconds: float = 0.0, amount: float = 0.0
    ) -> None:
        """Start one of the faults in sim.faults."""
        self._ask("inject", drive=int(drive), kind=kind, count=int(count), seconds=seconds, amount=amount)

    def clear(self, drive: int | None = None) -> None:
        """End the pending and lasting faults of one drive, or of all."""
        self._ask("clear", drive=drive)

    def _ask(self, do: str, **fields: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._lock:
            try:
                print(json.dumps({"do": do, **fields}), file=self._process.stdin, flush=True)
                line = self._process.stdout.readline()
            except BrokenPipeError:
                line = ""
        if not line:
            message = self._process.communicate()[1].strip().removeprefix("poseloop: ")
            raise PoseloopError(f"the simulator stopped: {message}")
        answer = json.loads(line)
        if "error" in answer:
            raise PoseloopError(answer["error"])
        return answer["result"]

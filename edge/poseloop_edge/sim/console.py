"""Steers a running simulator: one JSON request a line on standard input, one answer on standard output."""

import json
import os
import sys
import time
from typing import Any

import msgspec

from poseloop.errors import InputError
from poseloop_edge.sim.faults import FaultyDrive
from poseloop_edge.sim.plant import Plant


class Request(msgspec.Struct, forbid_unknown_fields=True):
    do: str
    drive: int | None = None
    kind: str = ""
    count: int = 1
    seconds: float = 0.0
    amount: float = 0.0
    q: float = 0.0
    at_ns: int | None = None


class DriveState(msgspec.Struct):
    """One simulated drive as it really is. The lowest and highest target are None until one is written."""

    q: float
    target: float
    enabled: bool
    halted: bool
    homed: bool
    fault: bool
    moving: bool
    lowest_target: float | None
    highest_target: float | None
    writes: int


class Console:
    """The simulator stops when standard input closes, so it never outlives the program that steers it."""

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._unread = b""
        plant.loop.readers[sys.stdin.fileno()] = self._read

    def _read(self) -> None:
        data = os.read(sys.stdin.fileno(), 65536)
        self._plant.loop.running = bool(data)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in filter(bytes.strip, lines):
            try:
                answer = {"result": self._perform(msgspec.json.decode(line, type=Request))}
            except (InputError, msgspec.DecodeError) as error:
                answer = {"error": str(error)}
            print(json.dumps(msgspec.to_builtins(answer)), flush=True)

    def _perform(self, request: Request) -> Any:
        now_ns = time.monotonic_ns()
        drives = self._plant.drives
        for drive in drives:
            drive.advance(now_ns)
        match request.do:
            case "truth":
                return [drive.device.actuator.q_at(request.at_ns or now_ns) for drive in drives]
            case "drives":
                return [_state(drive) for drive in drives]
            case "writes":
                log = [(at, i, *write) for i, d in enumerate(drives) for at, *write in d.device.write_log]
                for drive in drives:
                    drive.device.write_log.clear()
                return sorted(log)
            case "push":
                drives[self._index(request)].device.actuator.push(request.q)
            case "inject":
                self._inject(request, now_ns)
            case "clear":
                for drive in drives if request.drive is None else [drives[self._index(request)]]:
                    drive.clear(now_ns)
            case _:
                raise InputError(
                    f"do is {request.do!r}; it is one of truth, drives, writes, push, inject, clear"
                )
        return None

    def _inject(self, request: Request, now_ns: int) -> None:
        plant, index = self._plant, self._index(request)
        plant.drives[index].inject(request.kind, request.count, request.seconds, request.amount, now_ns)
        # A gateway stays up while a drive behind it reboots.
        if request.kind == "disconnect" or (request.kind == "reboot" and plant.options.link == "tcp"):
            plant.ports[index].disconnect()

    def _index(self, request: Request) -> int:
        if request.drive is None or not 0 <= request.drive < len(self._plant.drives):
            raise InputError(f"drive is {request.drive}; it runs from 0 to {len(self._plant.drives) - 1}")
        return request.drive


def _state(drive: FaultyDrive) -> DriveState:
    names = DriveState.__struct_fields__[:-1]
    return DriveState(
        **{name: getattr(drive.device.actuator, name) for name in names}, writes=drive.device.write_count
    )

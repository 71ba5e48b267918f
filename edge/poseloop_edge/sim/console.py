"""Steers a running simulator: one JSON request a line on standard input, one answer on standard output."""

import json
import os
import sys
from inspect import signature
from typing import Any

import msgspec

from poseloop.errors import InputError
from poseloop_edge.sim.plant import Plant
from poseloop_edge.sim.serving import EventLoop

_METHODS = ("truth", "deform", "drives", "writes", "push", "inject", "clear")


class Call(msgspec.Struct, forbid_unknown_fields=True):
    """One of the plant's methods, with the parameters of them all."""

    do: str
    drive: int | None = None
    kind: str = ""
    count: int = 1
    seconds: float = 0.0
    amount: float = 0.0
    q: float = 0.0
    at_ns: int | None = None
    by: tuple[float, ...] = ()


class Console:
    """The simulator stops when standard input closes, so it never outlives the program that steers it."""

    def __init__(self, plant: Plant, loop: EventLoop) -> None:
        self._loop = loop
        self._plant = plant
        self._unread = b""
        loop.readers[sys.stdin.fileno()] = self._read

    def _read(self) -> None:
        data = os.read(sys.stdin.fileno(), 65536)
        self._loop.running = bool(data)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in filter(bytes.strip, lines):
            try:
                answer = {"result": self._perform(msgspec.json.decode(line, type=Call))}
            except (InputError, msgspec.DecodeError) as error:
                answer = {"error": str(error)}
            print(json.dumps(msgspec.to_builtins(answer)), flush=True)

    def _perform(self, call: Call) -> Any:
        if call.do not in _METHODS:
            raise InputError(f"do is {call.do!r}; it is one of {', '.join(_METHODS)}")
        method = getattr(self._plant, call.do)
        result = method(*(getattr(call, name) for name in signature(method).parameters))
        return result.q.tolist() if call.do == "truth" else result

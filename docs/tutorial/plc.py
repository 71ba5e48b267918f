"""Moves the platform as a PLC program does, with a Modbus library and nothing of poseloop's.

Usage: python plc.py SITE X Y Z ROLL PITCH YAW
"""

import struct
import sys
import time
import tomllib
from pathlib import Path

from pymodbus.client import ModbusTcpClient

# From docs/registers.md. The command block is the one with 32-bit REALs.
STATUS, POSE_REAL, ECHOED_SEQUENCE = 1, 28, 97
HEARTBEAT = 102
MOVE, DONE = 10, 3

host, port = tomllib.loads(Path(sys.argv[1]).read_text())["plc"]["listen"].split(":")
target = [float(value) for value in sys.argv[2:8]]

with ModbusTcpClient(host, port=int(port)) as link:
    for scan in range(1, 60_000):
        # Each scan writes the whole block: heartbeat, hold, sequence, code, speed, values, actuator.
        # The first has no command. The move runs once, when the sequence number changes.
        sequence, code = (1, 0) if scan == 1 else (2, MOVE)
        block = struct.pack(">4H7fH", scan, 0, sequence, code, 1.0, *target, 0)
        reply = link.write_registers(HEARTBEAT, list(struct.unpack(">19H", block)))
        if reply.isError():
            sys.exit(f"the runtime refused the write: {reply}")
        time.sleep(0.02)

        inputs = link.read_input_registers(0, count=ECHOED_SEQUENCE + 3).registers
        echoed, progress, cause = inputs[ECHOED_SEQUENCE:]
        if code == MOVE and echoed == sequence and progress >= DONE:
            break

if progress != DONE or inputs[STATUS] != 1:
    sys.exit(f"not done: progress {progress}, cause {cause}, pose status {inputs[STATUS]}")
pose = struct.unpack(">6f", struct.pack(">12H", *inputs[POSE_REAL : POSE_REAL + 12]))
print("in position at", *(f"{value:.3f}" for value in pose))

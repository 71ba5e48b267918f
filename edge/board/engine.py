"""The kernel as a tracker, in bytecode. Native code has its own, in poseloop_edge/flash/native.c."""

from array import array
from typing import Any

from poseloop.kernel.num import Answers
from poseloop.kernel.rows import STATE_SIZE, track_rows

# A step's results are the pose, these, and between them the kernel's other notes.
RESIDUAL = 6
ERROR_BOUND = 7
DISAGREEMENT = 10
STAGE_YAW = 11
ITERATIONS = 12


class Engine:
    """`table` is the kernel's, as an array of this typecode."""

    def __init__(self, typecode: str, table: bytes) -> None:
        self._model: Any = array(typecode, table)
        # In a list, each number would be an object of its own that outlives the cycle and splits the heap.
        self._state: Any = array(typecode, [0.0] * STATE_SIZE)
        self._answers = Answers(1)

    def reset(self) -> None:
        """Forget the motion so far."""
        for index in range(len(self._state)):
            self._state[index] = 0.0

    def step(self, q: Any, results: Any) -> int:
        answers = self._answers
        track_rows(self._model, self._state, q, 0, 1, answers)
        found = (answers.pose, answers.residual, answers.error_bound, answers.notes, answers.iterations)
        at = 0
        for part in found:
            for number in part:
                results[at] = number
                at += 1
        return answers.status[0]

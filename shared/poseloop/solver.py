"""The forward solver for one rig."""

from collections.abc import Callable

from poseloop.bundle import Bundle
from poseloop.compiled.native import Kernel
from poseloop.errors import InputError
from poseloop.files import StrPath
from poseloop.loading import build_model, tolerance_of, vector_fault


class Solver(Kernel):
    """Turns actuator values into poses: `solve` for independent rows, `tracker` for a motion.

    A solver never changes, so threads may share one. `budget` is the most steps that any answer takes, and
    `tolerance` the residual that an OK pose is within. `simd` asks for a slower build than the CPU's best.
    """

    __slots__ = ("_model", "budget", "bundle", "rig", "tolerance")

    def __init__(self, bundle: Bundle, simd: str | None = None) -> None:
        if not isinstance(bundle, Bundle):
            raise TypeError(
                f"Solver takes a Bundle, not a {type(bundle).__name__}. Train a rig with "
                "Solver(poseloop_trainer.train(rig)), or read a bundle's file with Solver.load(path)"
            )
        self._model = build_model(bundle)
        super().__init__(self._model, simd)
        self.bundle = bundle
        self.rig = bundle.rig
        self.budget: int = bundle.description["budget"] + self.rig.mechanism.steps_past_budget
        self.tolerance = tolerance_of(self._model)

    @classmethod
    def load(cls, path: StrPath) -> "Solver":
        """Read a bundle, and check that it solves its own test vectors on this machine."""
        solver = cls(Bundle.load(path))
        solver.self_test()
        return solver

    def self_test(self) -> None:
        """Raise unless the bundle's test vectors come out right, in a batch and one by one."""
        values = self.bundle.test_vectors()[0]
        for result in (self.solve(values), self.tracker().run(values)):
            answers = zip(
                result.status.tolist(), result.pose.tolist(), result.error_bound.tolist(), strict=True
            )
            for row, answer in enumerate(answers):
                if fault := vector_fault(self.bundle, row, *answer):
                    raise InputError(f"{self.bundle.source}: {fault}; train it again")

    def __reduce__(self) -> tuple[Callable[[Bundle], "Solver"], tuple[Bundle]]:
        return type(self), (self.bundle,)

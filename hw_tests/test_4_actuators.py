"""Does each actuator go the way, and as far as, the model thinks?

An encoder cannot vouch for its own sign or scale, so an operator measures. The simulator knows its truth.
"""

import numpy as np
import pytest

from poseloop.parts import CrankLeg, LinearLeg, Slide, SliderLeg

POSITIVE = {
    LinearLeg: "the leg grew longer",
    CrankLeg: "the crank turned right-handed about its shaft",
    SliderLeg: "the carriage went along its rail's direction",
    Slide: "the slide went along its axis",
}


@pytest.mark.timeout(0)
def test_sign_and_scale(moving, actuator, record_property):
    client, rig, index = moving.client, moving.rig, actuator - 1
    low, high = rig.strokes[index]
    unit, start = rig.actuator_units[index], moving.good_reading().actuators[index]
    distance = moving.step * (high - low) * (1 if start < (low + high) / 2 else -1)

    def go(sign):
        if rig.lift and actuator <= 4:  # the hybrid's legs can only move together
            client.move(np.eye(6)[2] * sign * distance, relative=True)
        else:
            client.jog(actuator, sign * distance)

    if moving.sim:
        before = moving.sim.truth().q[index]
    else:
        moving.ask(
            f"Actuator {actuator} will move about {abs(distance):.3g} {unit}. Set a gauge, then press Enter."
        )
    go(1)
    expected = moving.good_reading().actuators[index] - start
    try:
        measured = moving.sim.truth().q[index] - before if moving.sim else measure(moving, index)
    finally:
        go(-1)
    record_property("travel", f"{expected:.4g} {unit} by the encoder, {measured:.4g} measured")
    assert measured * expected > 0, "it moves the wrong way: change the sign of counts_per_unit"
    assert measured == pytest.approx(expected, rel=0.05), "its scale is wrong: check counts_per_unit"


def measure(moving, index):
    positive = POSITIVE.get(type(moving.rig.actuators[index]), "the lift rose")
    while True:
        answer = moving.ask(
            f"How far did it move, in {moving.rig.actuator_units[index]}? Positive if {positive}."
        )
        try:
            return float(answer.replace(",", "."))
        except ValueError:
            continue

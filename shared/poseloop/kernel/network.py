"""The networks that make the first guess. Each mechanism lays its own out in the order that they are read."""

from . import layout
from .matrix import copy
from .num import (
    OCTET,
    PARTS,
    at,
    blank,
    divide,
    larger,
    load,
    max_six,
    real,
    reals,
    smaller,
    splat,
    sqrt,
    sum_six,
    table,
    whole,
)

LAYER_SIZE = layout.MAX_HIDDEN // 8 * OCTET


def tanh(value: real) -> real:
    """A rational stand-in that reaches 1, smoothly, at 3. The trainer uses the same one."""
    x = larger(splat(-3.0), smaller(splat(3.0), value))
    return divide(x * (27.0 + x * x), 27.0 + 9.0 * (x * x))


def start_sums(model: table, offset: int, sums: reals) -> int:
    """Set eight neurons to their biases. Return where their weights start."""
    for i in range(OCTET):
        sums[i] = load(model, offset, i)
    return offset + layout.ROW


def add_layer(model: table, offset: int, layer: reals, octets: int, sums: reals) -> int:
    """Add a hidden layer's weighted values to eight neurons. Return where the next weights start."""
    for octet in range(octets):
        for i in range(OCTET):
            # Two short chains finish sooner than one long one.
            odd = splat(-0.0)
            for k in range(0, 8, 2):
                sums[i] += at(layer, octet * OCTET, k) * load(model, offset + k * layout.ROW, i)
                odd += at(layer, octet * OCTET, k + 1) * load(model, offset + (k + 1) * layout.ROW, i)
            sums[i] += odd
        offset += 8 * layout.ROW
    return offset


def add_features(model: table, offset: int, features: reals, sums: reals) -> int:
    for k in range(layout.FEATURES):
        for i in range(OCTET):
            sums[i] += features[k] * load(model, offset + k * layout.ROW, i)
    return offset + layout.FEATURES * layout.ROW


def find_features(model: table, q: reals, features: reals) -> None:
    """Six scaled values, their largest, their smallest and their deviation.

    The paper's other three features, sum, mean and range, are sums of these, and are folded into the weights.
    """
    scaled = blank(PARTS)
    negated = blank(PARTS)
    squared = blank(PARTS)
    for i in range(PARTS):
        scaled[i] = (q[i] - load(model, layout.INPUT_MIDDLE, i)) * load(model, layout.INPUT_GAIN, i)
        negated[i] = -scaled[i]
        squared[i] = scaled[i] * scaled[i]
    for k in range(6):
        features[k] = at(scaled, 0, k)
    mean = sum_six(scaled) * (1.0 / 6.0)
    features[6] = max_six(scaled)
    features[7] = -max_six(negated)
    features[8] = sqrt(larger(sum_six(squared) * (1.0 / 6.0) - mean * mean, splat(0.0)))


def guess_hexapod(model: table, q: reals, x: reals) -> None:
    """The DQ-BPNN: a tanh layer, residual blocks, and heads that also see the features."""
    features = blank(layout.FEATURES)
    layer = blank(LAYER_SIZE)
    before = blank(LAYER_SIZE)
    sums = blank(OCTET)
    octets = whole(model[layout.HIDDEN]) >> 3
    offset = layout.WEIGHTS
    find_features(model, q, features)
    for octet in range(octets):
        offset = add_features(model, start_sums(model, offset, sums), features, sums)
        for i in range(OCTET):
            layer[octet * OCTET + i] = tanh(sums[i])
    for _ in range(whole(model[layout.BLOCKS])):
        copy(layer, 0, before, 0, octets * OCTET)
        for octet in range(octets):
            offset = add_layer(model, start_sums(model, offset, sums), before, octets, sums)
            for i in range(OCTET):
                layer[octet * OCTET + i] += tanh(sums[i])
    # The heads come as u, g and the real part's w, all still to be divided by that w.
    offset = add_features(model, start_sums(model, offset, sums), features, sums)
    add_layer(model, offset, layer, octets, sums)
    per_w = divide(splat(1.0), at(sums, 0, 6))
    for i in range(PARTS):
        x[i] = sums[i] * per_w


def guess_stage(model: table, inputs: reals, stage: reals) -> None:
    """A hybrid's six single-output networks, side by side: seven actuator values to stage coordinates."""
    scaled = blank(7)
    for k in range(7):
        scaled[k] = (inputs[k] - model[layout.INPUT_MIDDLE + k]) * model[layout.INPUT_GAIN + k]
    for i in range(PARTS):
        stage[i] = load(model, layout.WEIGHTS, i)
        for neuron in range(layout.HYBRID_HIDDEN):
            # Nine vectors: the bias, seven input weights and the output weight.
            offset = layout.WEIGHTS + (1 + 9 * neuron) * layout.ROW
            total = load(model, offset, i)
            for k in range(7):
                total += scaled[k] * load(model, offset + (1 + k) * layout.ROW, i)
            stage[i] += tanh(total) * load(model, offset + 8 * layout.ROW, i)

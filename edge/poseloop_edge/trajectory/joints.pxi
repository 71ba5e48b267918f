# The limits of the joints and legs, over a stretch of a path. envelope.pyx includes this after setpoint.pxi.
#
# Each is a quantity with a lowest value: the cosine of a joint's swivel, or the distance between two legs.

from poseloop.mechanisms.joints import Joints
from poseloop.parts import CrankLeg

cdef struct Rod:
    Jet[3] anchor
    Jet[3] span  # from there to the platform joint


cdef void read_joint_limits(JointLimits* limits, rig) except *:
    if not (rig.base_cone or rig.platform_cone or rig.leg_diameter):
        return
    mechanism, joints, rows = rig.mechanism, Joints(rig.mechanism), []
    cones = (BASE_CONE, rig.base_cone, joints.base_axes), (PLATFORM_CONE, rig.platform_cone, joints.platform_axes)
    for kind, cone, axes in cones:
        for leg, axis in enumerate(axes.tolist() if cone else ()):
            angle = cone * math.M_PI / 180
            rows.append((kind, leg, leg, axis, cone, math.cos(angle), math.sin(angle)))
    for leg, other_leg in joints.pairs if rig.leg_diameter else ():
        rows.append((LEG_PAIR, leg, other_leg, [0, 0, 0], *[rig.leg_diameter] * 3))
    cdef JointLimit* limit = limits.each
    for row in rows:
        limit.kind, limit.leg, limit.other_leg, axis, limit.stated, limit.low, limit.span = row
        limit.axis = axis
        limit += 1
    limits.count, limits.legs = len(rows), len(rig.legs)
    limits.shortest = mechanism.legs.rods(rig.strokes[:, 0])[1].min()
    limits.lever = mechanism.longest_lever()
    for leg, part in enumerate(rig.legs):
        gain = part.crank * math.M_PI / 180 if isinstance(part, CrankLeg) else hasattr(part, "rail")
        limits.anchor_gains[leg] = gain * part.scale


cdef inline Jet minus(Jet a, Jet b) noexcept nogil:
    return plus(a, scaled(b, -1))


cdef Jet inner(const Jet* a, const Jet* b) noexcept nogil:
    return plus(plus(times(a[0], b[0]), times(a[1], b[1])), times(a[2], b[2]))


cdef inline double inner_at_middle(const Jet* a, const Jet* b) noexcept nogil:
    return a[0].value.mid * b[0].value.mid + a[1].value.mid * b[1].value.mid + a[2].value.mid * b[2].value.mid


cdef inline double lowest(Jet a, double half) noexcept nogil:
    """Minus infinity where there is no bound."""
    cdef double bound = -highest(scaled(a, -1), half) if half else a.value.mid
    return bound if bound == bound else -math.INFINITY


cdef inline double share(double value) noexcept nogil:
    return math.fmin(math.fmax(value, 0), 1)


cdef void place_rod(table model, int leg, Jet* origin, Jet* turn, Jet q, double half, Rod* rod) noexcept nogil:
    cdef Jet along = shifted(scaled(q, model[layout_GAIN + leg]), model[layout_OFFSET + leg]), across = splat(0)
    cdef int axis, k, at
    along.value.radius = half * largest(along.rate) if half else 0
    if model[layout_CRANK + leg] > 0:
        along, across = cos(along), sin(along)
    for axis in range(3):
        at = axis * layout_ROW + leg
        rod.anchor[axis] = plus(scaled(along, model[layout_ARM + at]), scaled(across, model[layout_QUARTER_ARM + at]))
        rod.anchor[axis] = shifted(rod.anchor[axis], model[layout_BASE + at])
        rod.span[axis] = minus(origin[axis], rod.anchor[axis])
        for k in range(3):
            at = layout_PLATFORM + k * layout_ROW + leg
            rod.span[axis] = plus(rod.span[axis], scaled(turn[3 * axis + k], model[at]))


cdef void measure_swivel(JointLimit* limit, Rod* rod, Jet* turn, double half) noexcept nogil:
    cdef Jet[3] axis
    cdef int k
    for k in range(3):
        axis[k] = splat(limit.axis[k]) if limit.kind == BASE_CONE else dot(turn, 3 * k, 1, limit.axis, 0)
    cdef Jet cosine = divide(inner(axis, rod.span), sqrt(inner(rod.span, rod.span)))
    limit.at_middle, limit.lowest = cosine.value.mid, lowest(cosine, half)


cdef double gap_along(Jet* way, const Jet* apart, const Jet* a, const Jet* b, double half) noexcept nogil:
    """Two rods are no nearer than their ends are along any one direction, which may turn as they move."""
    cdef Jet per_length = divide(splat(1), sqrt(inner(way, way)))
    cdef Jet first = times(inner(way, apart), per_length)
    cdef Jet second = plus(first, times(inner(way, a), per_length))
    cdef Jet by_b = times(inner(way, b), per_length)
    return math.fmin(
        math.fmin(lowest(first, half), lowest(minus(first, by_b), half)),
        math.fmin(lowest(second, half), lowest(minus(second, by_b), half)),
    )


cdef void measure_gap(JointLimit* limit, Rod* one, Rod* other, double half) noexcept nogil:
    cdef const Jet* a = one.span
    cdef const Jet* b = other.span
    cdef Jet[3] apart, way
    cdef int k
    for k in range(3):
        apart[k] = minus(one.anchor[k], other.anchor[k])
    cdef double aa = inner_at_middle(a, a), ab = inner_at_middle(a, b), bb = inner_at_middle(b, b)
    cdef double ad = inner_at_middle(a, apart), bd = inner_at_middle(b, apart), skew = aa * bb - ab * ab
    # The shares of each leg at which they are nearest: as for whole lines, then each kept within its leg.
    cdef double s = share((ab * bd - bb * ad) / math.fmax(skew, 1e-14 * aa * bb))
    cdef double t = share((bd + s * ab) / bb)
    s = share((t * ab - ad) / aa)
    for k in range(3):
        way[k] = splat(apart[k].value.mid + s * a[k].value.mid - t * b[k].value.mid)
    limit.at_middle = limit.lowest = math.sqrt(inner_at_middle(way, way))
    if not half:
        return
    limit.lowest = gap_along(way, apart, a, b, half)
    if limit.lowest > limit.low:
        return

    # Near the limit, a direction that stays square to the legs gives far less away.
    cdef Jet on_a = splat(s), on_b = splat(t), across
    if 0 < s < 1 and 0 < t < 1 and skew > 1e-6 * aa * bb:
        across = inner(a, b)
        on_a = divide(
            minus(times(across, inner(b, apart)), times(inner(b, b), inner(a, apart))),
            minus(times(inner(a, a), inner(b, b)), times(across, across)),
        )
    if 0 < t < 1:
        on_b = divide(plus(inner(b, apart), times(on_a, inner(a, b))), inner(b, b))
    elif 0 < s < 1:
        on_a = divide(minus(scaled(inner(a, b), t), inner(a, apart)), inner(a, a))
    for k in range(3):
        way[k] = plus(apart[k], minus(times(on_a, a[k]), times(on_b, b[k])))
    limit.lowest = math.fmax(limit.lowest, gap_along(way, apart, a, b, half))


cdef void measure_joints(
    JointLimits* limits, table model, table frames, Jet* point, const Jet* q, double half
) noexcept nogil:
    """For `half` each way from a point, whose actuator values are q."""
    cdef Jet[6] pose, stage
    cdef Jet[11] matrix, attitude
    cdef Rod[6] rods
    cdef Jet* turn = matrix
    cdef JointLimit* limit
    cdef int i
    if not limits.count:
        return
    to_base(model, frames, point, pose, matrix)
    if is_hybrid(model):
        find_stage(model, pose, matrix, point[6], stage, attitude)
        pose[0], pose[1], pose[2], turn = splat(0), splat(0), stage[2], attitude
    for i in range(limits.legs):
        place_rod(model, i, pose, turn, q[i], half, &rods[i])
    for i in range(limits.count):
        limit = &limits.each[i]
        if limit.kind == LEG_PAIR:
            measure_gap(limit, &rods[limit.leg], &rods[limit.other_leg], half)
        else:
            measure_swivel(limit, &rods[limit.leg], turn, half)


cdef inline double joint_doubt(const JointLimits* limits, const JointLimit* limit, double shift, double turn) noexcept nogil:
    return 2 * shift if limit.kind == LEG_PAIR else 2 * shift / limits.shortest + turn


cdef int joint_at_fault(
    const JointLimits* limits, bint whole_stretch, double tolerance, double shift=0, double turn=0
) noexcept nogil:
    """The first limit that is not kept, or -1. Each leg's ends may be `shift` astray, and the platform `turn`."""
    cdef const JointLimit* limit
    cdef double doubt
    cdef int i
    for i in range(limits.count):
        limit = &limits.each[i]
        doubt = joint_doubt(limits, limit, shift, turn)
        if not (limit.lowest if whole_stretch else limit.at_middle) - doubt >= limit.low - tolerance * limit.span:
            return i
    return -1


cdef bint joints_kept_astray(const JointLimits* limits, double tolerance, pose, q) except -1:
    """Whether the last stretch keeps every limit even if the pose and q are this far off it."""
    if not limits.count:
        return True
    shift, turn = joints_astray(limits, pose, q)
    return joint_at_fault(limits, True, tolerance, shift, turn) < 0


cdef void reserve_joints(JointLimits* limits, pose, q) except *:
    """Tighten each limit, so that it is kept even by a pose and q that are this far off one that passes."""
    if limits.count:
        shift, turn = joints_astray(limits, pose, q)
        for i in range(limits.count):
            limits.each[i].low += joint_doubt(limits, &limits.each[i], shift, turn)


cdef (double, double) joints_astray(const JointLimits* limits, pose, q) except *:
    """How far that shifts a leg's end, and turns the platform."""
    cdef double turn = (pose[3] + pose[4] + pose[5]) * math.M_PI / 180
    cdef double shift = pose[0] + pose[1] + pose[2] + turn * limits.lever
    cdef int leg
    for leg in range(limits.legs):
        shift = math.fmax(shift, limits.anchor_gains[leg] * <double>q[leg])
    return shift, turn


cdef joint_refusal(const JointLimit* limit):
    causes = {BASE_CONE: Cause.BASE_SWIVEL, PLATFORM_CONE: Cause.PLATFORM_SWIVEL, LEG_PAIR: Cause.LEG_CLEARANCE}
    return Refusal(causes[limit.kind], limit.leg + 1, limit.stated)

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

cdef enum:
    MAX_ACTUATORS = 8


# plc/register_map.py says what the fields mean. Each struct fills whole 8-byte words, with no padding.
cdef struct Record:
    int64_t cycle
    int64_t time_ns
    int64_t commands_taken
    int64_t offsets_taken
    double pose[6]
    double q[MAX_ACTUATORS]
    double targets[MAX_ACTUATORS]
    double requested[6]  # in the base frame
    double table_time
    double offset[6]
    double offset_limit
    double limit
    float residual
    float error_bound
    float disagreement
    float stage_yaw
    float late_us
    float cycle_us
    float cycle_max_us
    uint32_t missed_periods
    uint32_t missed_reads
    uint32_t bundle_id
    uint16_t status
    uint16_t iterations
    uint16_t culprit
    uint16_t state
    uint16_t sequence
    uint16_t progress
    uint16_t cause
    uint16_t subject
    uint16_t fault
    uint16_t fault_subject
    uint16_t notice
    uint16_t notice_subject
    uint16_t motion_sequence
    uint16_t in_position
    uint16_t at_rest
    uint16_t stop_held
    uint16_t offset_progress
    uint16_t offset_cause
    uint16_t offset_subject
    uint16_t side_unknown
    uint8_t drive_status[MAX_ACTUATORS]
    uint8_t drive_flags[MAX_ACTUATORS]
    # The rest is for the saved state, and no history of it is kept.
    uint16_t drive_notes[MAX_ACTUATORS]
    int64_t drive_counts[MAX_ACTUATORS]
    int64_t drive_identities[MAX_ACTUATORS]


cdef struct Order:
    int64_t commander
    int64_t stops
    int64_t arrived_ns
    double values[6]
    double speed
    uint16_t sequence
    uint16_t code
    uint32_t actuator
    double linear_speed
    double turn_speed
    uint16_t axes
    uint16_t blend
    uint16_t name[10]

"""The flags of an actuator."""

# A drive reports the first four. The actuator adds ARMED, which means that it takes set-points, and
# SUSPECT, that an impossible step is latched, even if the status shows something graver.
ENABLED = 1
FAULT = 2
HOMED = 4
MOVING = 8
ARMED = 16
SUSPECT = 32

# Seen only by a decoder: homing is under way, or has failed. A profile's own states take the bits above it.
UNHOMED = 64

# Why an actuator is suspect. Homing it, or setting its zero, ends them all.
JUMPED = 1  # its count made a step that it cannot have made
FROZEN = 2  # its count stopped dead, and has not changed since
STUCK = 4  # it did not follow its set-points, and has not been seen to since
CHANGED = 8  # it came back with another count than it must have, or is another drive
FORGOTTEN = 16  # what was known of it may not have been saved

# What else a restart must know of it.
ASTRAY = 32  # the platform was not followed back into the workspace
HOLDING = 64  # it has the torque that we gave it
ROUGH_ZERO = 128  # its zero was set while its load could be anywhere in the backlash
STRANDED = 256  # it is left halted, at its reading if it is jammed and elsewhere if its register is frozen

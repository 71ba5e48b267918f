"""The real-time side: drives, control loop, motion and the server that a PLC talks to."""

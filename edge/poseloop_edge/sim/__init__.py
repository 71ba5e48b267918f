"""Simulated drives, served as real Modbus devices."""

"""What the PLC sees: the register map, and the server that answers it."""

"""The decisions: a pure function of projected state, with no I/O, clock or randomness."""

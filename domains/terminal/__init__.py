"""The jobs of the suite `terminal`."""

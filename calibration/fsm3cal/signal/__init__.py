"""Signal before any verdict: recordings, windows, rates, units and quality."""

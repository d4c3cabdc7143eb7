"""From windows of signal to verdicts."""

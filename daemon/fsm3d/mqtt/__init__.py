"""Publishing to a broker, and the commands and plant's values that come back from it."""

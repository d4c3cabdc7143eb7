"""From verdicts to alerts: a pure state machine, and the manager that stores what it decides."""

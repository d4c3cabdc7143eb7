"""An asset's enrolments: where they are stored, their labels, and their archive."""

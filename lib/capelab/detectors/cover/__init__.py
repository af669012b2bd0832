"""cover, this project's own detector."""

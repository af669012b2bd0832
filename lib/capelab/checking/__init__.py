"""Checking a user's own summaries: what `score`, `compare`, `calibrate` and `capelab.judge` do. No study needs it."""

"""What `score`, `compare`, `calibrate` and `capelab.judge` need to check a user's summaries, and no study does."""

"""How well a detector agrees with people's labels."""

"""Numbers in, verdicts out. Nothing here draws."""

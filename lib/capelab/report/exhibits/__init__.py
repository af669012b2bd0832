"""Tables and figures, made from a record of results."""

"""What a reader brings to a study: a system to evaluate, or a judge's scores."""

"""Dependency arc entailment: the detector and its training."""

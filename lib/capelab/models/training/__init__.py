"""Changing a model's weights."""

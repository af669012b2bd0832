"""Profiles, the cache and the results folder, and the `Study` that joins them."""

"""Profiles, the cache and the results folder, and the `Study` that builds the methods' objects from them."""

from capelab.study.opening import open_study

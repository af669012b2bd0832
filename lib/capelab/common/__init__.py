"""Plumbing that every layer uses: errors, files, progress, text, statistics and tables."""

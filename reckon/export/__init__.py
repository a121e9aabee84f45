"""Data out of a log. Each format has a version, and docs/export.md is its promise."""

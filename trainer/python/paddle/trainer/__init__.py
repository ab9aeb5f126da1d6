"""Data providers, and the running of configs."""

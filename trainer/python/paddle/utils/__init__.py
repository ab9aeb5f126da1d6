"""Helpers for data providers."""

"""Measuring a model, on held-out rows or on another table, and choosing its threshold."""

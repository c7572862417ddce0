"""Rarefy: a REST service for predicting rare events."""

"""Weka's ARFF, and its KEEL dialect."""

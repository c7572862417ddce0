"""Spreadsheets. Calamine reads their values, and the rest finds what it leaves out: formats and far cells."""

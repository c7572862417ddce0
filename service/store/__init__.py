"""Durable state: rows in a SQL database, and the files that they name in a blob store."""

"""Stored files, in the data folder or in S3."""

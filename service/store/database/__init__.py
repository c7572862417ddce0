"""The SQL database: its tables, transactions and migrations."""

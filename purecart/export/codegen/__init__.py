"""The SQL and Python exports."""

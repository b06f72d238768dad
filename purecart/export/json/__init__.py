"""The JSON writer and reader."""

"""The version in pyproject.toml, as a constant, so that it is right without package metadata."""

VERSION = "0.2.0"

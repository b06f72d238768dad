"""Linear splits and linear leaf models."""

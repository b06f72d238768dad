"""Editing trees. `purecart.composing` lists the public names."""

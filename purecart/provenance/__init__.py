"""Saved strategies, fingerprints of trees, datasets and strategies, and verification of a tree."""

from purecart.provenance.fingerprints import fingerprint
from purecart.provenance.saved_trees import Verification, to_json, verify_tree
from purecart.provenance.strategy_json import strategy_from_json, strategy_to_json

__all__ = [
    "Verification",
    "fingerprint",
    "strategy_from_json",
    "strategy_to_json",
    "to_json",
    "verify_tree",
]

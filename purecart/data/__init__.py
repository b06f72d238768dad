"""From tables as people have them to encoded, read-only datasets."""

from purecart.data.build import dataset
from purecart.data.dataset import Dataset
from purecart.data.schema import Column, Schema

__all__ = ["Column", "Dataset", "Schema", "dataset"]

"""Small classic tables, each a dict of columns for `purecart.dataset` or any data frame.

The target is always the last column. Missing values are None.

>>> import purecart as pc
>>> from purecart import datasets
>>> pc.dataset(datasets.weather(), target="play")
<Dataset: 14 rows, 4 columns; 'play', 2 classes>
"""

import csv
from importlib.resources import files
from typing import Any

__all__ = [
    "contact_lenses",
    "dating",
    "heights",
    "iris",
    "kyphosis",
    "labor",
    "letters",
    "vertebrates",
    "weather",
    "weather24",
]

type Columns = dict[str, list[Any]]


def _parse_column(texts: list[str]) -> list[Any]:
    for parse in int, float:
        try:
            return [parse(text) if text else None for text in texts]
        except ValueError:
            continue
    return [text or None for text in texts]


def _load_csv(name: str, ids: bool = True) -> Columns:
    text = files(__name__).joinpath(f"{name}.csv").read_text(encoding="utf-8")
    columns = list(zip(*csv.reader(text.splitlines()), strict=True))
    return {label: _parse_column(texts) for label, *texts in columns[0 if ids else 1 :]}


def weather() -> Columns:
    """Return 14 days, 4 nominal columns and the target "play".

    From Quinlan, "Induction of Decision Trees" (1986), as Witten and Frank's Weka spells it.
    """
    return _load_csv("weather")


def iris() -> Columns:
    """Return 150 flowers, 4 measurements and the target "class".

    From Fisher (1936), in the version of the UCI repository that Weka ships.
    """
    return _load_csv("iris")


def labor() -> Columns:
    """Return 57 labour contracts, 16 mixed columns with missing values, and the target "class".

    From Labour Canada and Stan Matwin, through the UCI repository and Weka.
    """
    return _load_csv("labor")


def contact_lenses() -> Columns:
    """Return 24 patients, 4 nominal columns and the target "contact-lenses".

    From Cendrowska (1987), through the UCI repository and Weka.
    """
    return _load_csv("contact_lenses")


def kyphosis() -> Columns:
    """Return 81 children who had spinal surgery, 3 numeric columns and the target "Kyphosis".

    From Chambers and Hastie (1992), through the R package rpart.
    """
    return _load_csv("kyphosis")


def weather24(*, ids: bool = False) -> Columns:
    """Return 24 days, 4 nominal columns and the target "class"; with `ids`, "id" comes first.

    A teaching variant of Quinlan's (1986) weather table.
    """
    return _load_csv("weather24", ids)


def letters(*, ids: bool = False) -> Columns:
    """Return 20 patterns of 5 letters and the target "class"; with `ids`, "id" comes first.

    From teaching notes on Duda, Hart and Stork, "Pattern Classification", chapter 8.
    """
    return _load_csv("letters", ids)


def heights(*, ids: bool = False) -> Columns:
    """Return 15 people's gender, height and the target "class"; with `ids`, "name" comes first.

    From Dunham, "Data Mining: Introductory and Advanced Topics" (2003), chapter 4.
    """
    return _load_csv("heights", ids)


def vertebrates(*, ids: bool = False) -> Columns:
    """Return 15 animals, 8 nominal columns and the target "class"; with `ids`, "name" comes first.

    An adaptation of the table in Tan, Steinbach and Kumar, "Introduction to Data Mining".
    """
    return _load_csv("vertebrates", ids)


def dating() -> Columns:
    """Return 36 suitors, 4 columns and the target "class", generated from a classroom rule.

    Meet one who is under 30, has at least medium looks, and has a high income or is a civil
    servant with a medium one.
    """
    return _load_csv("dating")

import attrs
import pytest

import purecart as pc
from purecart.criteria import BUILT_IN


@pytest.mark.parametrize("name", BUILT_IN)
def test_name_equals_built_in_criterion(name):
    criterion = getattr(pc, name)
    assert pc.cart(name) == pc.cart(criterion)
    assert attrs.evolve(pc.id3(), criterion=name).criterion is criterion
    assert pc.ErrorBased(criterion=name) == pc.ErrorBased(criterion=criterion)


def test_pruner_takes_criterion_name():
    data = pc.dataset(pc.datasets.weather(), target="play")
    tree = pc.grow(pc.c45(), data)
    expected = pc.prune_error_based(tree, data, criterion=pc.entropy)
    assert pc.prune_error_based(tree, data, criterion="entropy") == expected


def test_unknown_name_error_lists_choices():
    with pytest.raises(pc.SettingError, match=r"criterion must be one of .*'gini'.*'ginni'"):
        pc.cart("ginni")

"""The questions above the nodes of a frontier, derived on demand from the records of its depths."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from purecart.arrays import Ints, Mask, concatenate_ranges, set_read_only
from purecart.data import Schema
from purecart.data.path import ROOT_LINK, PathLink, PathStep
from purecart.engine.local_store import LocalStore
from purecart.kernels.questions import LINEAR, QuestionArrays
from purecart.tree.from_arrays import decode_questions
from purecart.tree.questions import Linear, Question
from purecart.tree.summary import SummaryArrays

if TYPE_CHECKING:
    from purecart.growth.frontier import DepthRecord, Frontier


def extend_path(path: PathLink, question: Question, branch: int) -> PathLink:
    """Return the path of the child at `branch` of a node that has `path` and asks `question`."""
    columns = list(dict(question.terms)) if isinstance(question, Linear) else [question.column]
    return path.append_step(PathStep(question, branch), columns)


def get_path(frontier: Frontier, node: int) -> PathLink:
    """Return the path of `node`, an index among all the nodes of the frontier's depth."""
    root = _get_root_path(frontier)
    extend = partial(_extend_paths, frontier.setting.schema, root)
    paths: list[PathLink] = frontier.inherited(_extend_paths, [], extend)
    return paths[node] if paths else root


def get_used_columns(frontier: Frontier) -> Mask:
    """Return, for each open node and each column, whether a question above the node reads it."""
    schema = frontier.setting.schema
    root_mask = np.zeros((1, len(schema.columns)), bool)
    root_mask[0, [schema.positions[name] for name in _get_root_path(frontier).used_columns]] = True
    mask = frontier.inherited(_extend_used_columns, root_mask, _extend_used_columns)
    return set_read_only(_take_nodes(mask, frontier.nodes))


def _get_root_path(frontier: Frontier) -> PathLink:
    """Return the path of the rows that growth began with, which `partition` may have made."""
    store = frontier.store
    if not isinstance(store, LocalStore):
        return ROOT_LINK
    return store.data._path_link if store.shared.root_path is None else store.shared.root_path


def _get_primary_questions(record: DepthRecord) -> QuestionArrays:
    return record.routes.questions.take(record.routes.question_offsets[:-1])


def _take_nodes(mask: Mask, nodes: Ints) -> Mask:
    """Return the rows of `mask` for `nodes`. All roots share one row."""
    return mask.take(nodes, axis=0, mode="clip")


def _extend_paths(
    schema: Schema, root: PathLink, paths: list[PathLink], record: DepthRecord, _: SummaryArrays
) -> list[PathLink]:
    """Return the paths of the children of `record`. Empty `paths` stand for the roots."""
    questions = decode_questions(_get_primary_questions(record), schema).tolist()
    return [
        extend_path(paths[node] if paths else root, question, branch)
        for node, question in zip(record.nodes.tolist(), questions, strict=True)
        for branch in range(question.branches)
    ]


def _extend_used_columns(mask: Mask, record: DepthRecord, _: SummaryArrays) -> Mask:
    (records, keys, _values), mask = _get_primary_questions(record), _take_nodes(mask, record.nodes)
    is_linear = records["kind"] == LINEAR
    mask[~is_linear, records["column"][~is_linear]] = True
    starts, counts = records["start"][is_linear], records["count"][is_linear]
    mask[is_linear.nonzero()[0].repeat(counts), keys[concatenate_ranges(starts, counts)]] = True
    return mask.repeat(records["branches"], axis=0)

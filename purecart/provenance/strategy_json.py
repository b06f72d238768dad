"""Strategies as JSON text."""

import json

from purecart.data.scalars import format_value
from purecart.errors import PurecartError, SettingError, WrongTypeError
from purecart.growth.strategy import Strategy, check_strategy
from purecart.provenance.decoding import UserObjects, create_decoder
from purecart.provenance.encoding import Json, StepEncoder

FORMAT_VERSION = 1


def strategy_to_json(strategy: Strategy) -> str:
    """Return a strategy as strict JSON in ASCII, which `strategy_from_json` loads.

    Built-in steps are saved by public name, with all their settings. A user's function, or any
    other object that is not part of purecart, is saved by name only.

    >>> import purecart as pc
    >>> strategy = pc.best_first(pc.cart(pc.entropy), leaves=8)
    >>> pc.strategy_from_json(pc.strategy_to_json(strategy)) == strategy
    True
    """
    return json.dumps(encode_strategy(strategy), indent=1) + "\n"


def strategy_from_json(text: str | bytes, functions: UserObjects = ()) -> Strategy:
    """Return the strategy that `strategy_to_json` wrote, or that `to_json` recorded with a tree.

    Loading imports no module and calls no function that the text names. It only constructs built-in
    steps, which validate their settings.

    Args:
        text: The saved strategy or tree.
        functions: The user's functions and steps that the text names, or the criteria and steps
            that hold them: a list, or a mapping from recorded names. In a list, those that share a
            name, as lambdas do, must come in the order of the text.

    Raises:
        SettingError: If `text` is damaged, has a newer format, or needs one of `functions`.

    >>> import attrs, purecart as pc
    >>> def is_small(node):
    ...     return len(node) < 10
    >>> strategy = attrs.evolve(pc.cart(), stop=pc.StopIf(is_small))
    >>> pc.strategy_from_json(pc.strategy_to_json(strategy), [is_small]) == strategy
    True
    """
    match document := parse_json(text):
        case {"purecart": "tree", "provenance": {"strategy": recorded}}:
            return decode_strategy(recorded, functions)
        case {"purecart": "tree"}:
            raise SettingError(
                "The saved tree records no strategy; save it with to_json(tree, strategy=...)."
            )
    return decode_strategy(document, functions)


def encode_strategy(strategy: Strategy) -> Json:
    """Return the document of a saved strategy."""
    check_strategy(strategy)
    encoded = StepEncoder().encode(strategy)
    return {"purecart": "strategy", "format": FORMAT_VERSION, "strategy": encoded}


def decode_strategy(document: Json, functions: UserObjects) -> Strategy:
    """Return the strategy in a document that `encode_strategy` returned."""
    if not isinstance(document, dict) or document.get("purecart") != "strategy":
        raise SettingError('This JSON is not a saved strategy: it lacks "purecart": "strategy".')
    if type(version := document.get("format")) is not int or version != FORMAT_VERSION:
        raise SettingError(
            f"The saved strategy has format {format_value.repr(version)}, and this purecart reads "
            f"format {FORMAT_VERSION}; upgrade purecart."
        )
    decoder = create_decoder(functions)
    try:
        strategy = decoder.decode(document.get("strategy"))
    except SettingError:
        raise
    except (PurecartError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise SettingError(
            f"The saved strategy is damaged, or needs a newer purecart: {error}"
        ) from error
    if not isinstance(strategy, Strategy):
        raise SettingError(
            f'The saved strategy is damaged: its field "strategy" is {format_value.repr(strategy)}.'
        )
    return strategy


def parse_json(text: str | bytes) -> Json:
    """Parse `text`, which may start with a byte order mark."""
    if not isinstance(text, str | bytes):
        raise WrongTypeError(
            f"text must be a str or bytes, not {type(text).__name__}; pass a file's contents."
        )
    try:
        document: Json = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise SettingError(
            f"The saved strategy is truncated or is not JSON ({error}); pass all that "
            "`strategy_to_json` wrote."
        ) from None
    return document

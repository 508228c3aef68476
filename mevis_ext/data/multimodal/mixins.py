"""Giving an existing object a mixin's methods."""

from functools import cache
from typing import Any


def extend_instance_(obj: Any, mixin: type) -> None:
    """Gives `obj` the methods of `mixin`. It keeps its class's name, and can still be pickled."""
    if not isinstance(obj, mixin):
        recipe: Any = type(obj).__dict__.get("_extended_from", (type(obj),))
        obj.__class__ = _extended_class(*recipe, mixin)


@cache
def _extended_class(base: type, *mixins: type) -> type:
    def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
        # Pickle finds a class by its name, which leads to `base`. So send the recipe instead.
        state = object.__reduce_ex__(self, 2)[2:]
        return _blank_instance, (base, *mixins), *state

    namespace = {"_extended_from": (base, *mixins), "__reduce_ex__": reduce}
    return type(base.__name__, (*reversed(mixins), base), namespace)


def _blank_instance(base: type, *mixins: type) -> Any:
    extended: Any = _extended_class(base, *mixins)
    return extended.__new__(extended)

"""One list of classes for the objects of all the results."""

import re
from collections.abc import Iterator, Sequence

from mevis_ext.common.checks import repeated
from mevis_ext.common.errors import InputError
from mevis_ext.inference.exports.saved import Instance, SavedResult


class ClassList:
    """
    Attributes:
        names: In the order of their ids.
    """

    def __init__(self, results: Sequence[SavedResult], names: Sequence[str] = ()) -> None:
        """Args: names: The only classes to keep. By default, each object has its own name."""
        self._instances = [each for saved in results for each in saved.instances]
        self._given = [" ".join(each.split()) for each in names]
        if isinstance(names, str) or not all(x and x.isprintable() for x in self._given):
            raise InputError(f"the classes must be a list of names, none empty, but are {names!r}.")
        if twice := repeated([each.casefold() for each in self._given]):
            raise InputError(f"the classes list {twice!r} twice.")
        self.names = self._given or sorted(set(map(_own_name, self._instances)))

    def of(self, instance: Instance) -> int | None:
        """Its index in `names`, or None if it is left out."""
        if not self._given:
            return self.names.index(_own_name(instance))
        names = [each.casefold() for each in self.names]
        return next((names.index(x) for x in _names_for(instance, names) if x in names), None)

    def notes(self) -> Iterator[str]:
        """Where the names that were given do not fit the results."""
        found = [self.of(each) for each in self._instances]
        for index in sorted(set(range(len(self.names))).difference(found)):
            yield f'no object is of the class "{self.names[index]}".'
        left_out = [_own_name(x) for x, i in zip(self._instances, found, strict=True) if i is None]
        for name in sorted(set(left_out)):
            yield f'"{name}" is not among the classes. Objects left out: {left_out.count(name)}.'


def _own_name(instance: Instance) -> str:
    nouns = (each.noun_for(instance.label) for each in instance.sentences)
    return " ".join((instance.name or next(filter(None, nouns), instance.label)).split())


def _names_for(instance: Instance, names: Sequence[str]) -> Iterator[str]:
    """The closest first: "yellow hard hat" if it was asked for so, then "hard hat", then "hat"."""
    if instance.name:  # It overrules the sentences and the label.
        words = instance.name.casefold().split()
        yield from (" ".join(words[start:]) for start in range(len(words)))
        return
    label = instance.label.casefold()
    for sentence in instance.sentences:
        words, text = (sentence.noun_for(label) or label).split(), sentence.text.casefold()
        last = _in_either_number(" ".join(words[-1:]))
        if len(re.findall(last, text)) == 1:  # Of "hard hats and straw hats", it may be either.
            longer = (x for x in names if re.search(f"{last}$", x))
            said = (x for x in longer if re.search(_in_either_number(x), text))
            yield from sorted(said, key=len, reverse=True)
        yield from (" ".join(words[start:]) for start in range(len(words)))
    yield label


def _in_either_number(words: str) -> str:
    """A pattern for them, as they are or with a plural's ending."""
    return rf"\b{re.escape(words)}(?:e?s)?\b"

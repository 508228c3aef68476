"""The id of a part says what it is and whose, so it is the same in every run and sentence."""

from typing import NamedTuple

from mevis_ext.language.parts import PARTS, Part

NOBODY = -1  # In place of an owner's id, for a part that is seen far from every owner.
SLOTS = 10  # The most parts of one kind that an owner has at once. A single one is in slot 0.
_FIRST_ID = 200_000  # Past those of the detector, the search and a user's marks.
_IDS_PER_OWNER = 1000


class PartId(NamedTuple):
    part: Part
    owner: int
    slot: int

    @classmethod
    def parse(cls, id: int) -> "PartId | None":
        """None if it is no part's."""
        owner, rest = divmod(id - _FIRST_ID, _IDS_PER_OWNER)
        place, slot = divmod(rest, SLOTS)
        return (
            cls(PARTS[place], owner + NOBODY, slot) if owner >= 0 and place < len(PARTS) else None
        )

    def __int__(self) -> int:
        first = _FIRST_ID + (self.owner - NOBODY) * _IDS_PER_OWNER
        return first + PARTS.index(self.part) * SLOTS + self.slot

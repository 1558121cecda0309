"""What a comparison has found so far."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

# Stands for a key or an entry that one side does not have.
ABSENT = "absent"


@dataclass
class Findings:
    """The number of values checked, each difference, and the places that could not be checked."""

    values: int = 0
    differences: list[tuple[str, object, object]] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def differ(self, place: str, stored: object, computed: object) -> None:
        self.differences.append((place, stored, computed))

    def compare(self, place: str, stored: object, computed: object) -> None:
        if not same(stored, computed):
            self.differ(place, stored, computed)

    def note_unknown(
        self, prefix: str, stored: Mapping[str, object], known: Collection[str]
    ) -> None:
        """The format lets later releases add keys, so these are no differences."""
        self.unchecked += [prefix + key for key in stored if key not in known]


def same(stored: object, computed: object) -> bool:
    """Equal as JSON, where true is not 1."""
    return stored == computed and isinstance(stored, bool) == isinstance(computed, bool)

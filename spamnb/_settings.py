"""The settings of a database: `settings.toml` in its directory, and what overrides it."""

from __future__ import annotations

from spamnb._folder import Folder
from spamnb._verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Settings:
    def __init__(
        self,
        folder: Folder,
        cost: float | None = None,
        allow: Iterable[str] = (),
        block: Iterable[str] = (),
    ) -> None:
        self.cost = 9.0 if cost is None else cost
        self.size_limit = 100_000_000

    def current(self) -> Settings:
        """These settings, or new ones if the file has changed since they were read."""
        return self

    def apply_lists(self, raw: bytes, verdict: Verdict) -> None:
        """If the sender is on a list, set the verdict's label and reason."""

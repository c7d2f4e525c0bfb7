"""Read a plain command line without argparse, whose import would double a hook's start.

It runs a command's own `add_arguments`, and gives up on anything that is not routine.
"""

from __future__ import annotations

from types import ModuleType, SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class _Declared:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.options: dict[str, tuple[str, dict[str, Any]]] = {}
        self.positionals: list[tuple[str, dict[str, Any]]] = []

    def add_argument(self, *names: str, **how: Any) -> None:
        name = how.get("dest", names[-1].lstrip("-").replace("-", "_"))
        self.values[name] = how.get("default", False if how.get("action") == "store_true" else None)
        if names[0].startswith("-"):
            self.options.update(dict.fromkeys(names, (name, how)))
        else:
            self.positionals.append((name, how))


def parse_quickly(command: ModuleType, argv: Sequence[str]) -> Any:
    """The arguments, or None if argparse has to look. A command opts in with `QUICK = True`."""
    if not getattr(command, "QUICK", False):
        return None
    declared, words, rest = _Declared(), [], iter(argv)
    command.add_arguments(declared)
    for word in rest:
        if not word.startswith("-"):
            words.append(word)
            continue
        name, how = declared.options.get(word, ("", {"type": None}))
        if how.get("action") == "store_true":
            declared.values[name] = True
        elif {"action", "type", "choices"} & how.keys() or (value := next(rest, "-"))[:1] in "-":
            return None
        else:
            declared.values[name] = value
    for name, how in declared.positionals:
        if how.get("nargs") == "*":
            declared.values[name], words = words, []
        elif words and words[0] in how.get("choices", ()):
            declared.values[name] = words.pop(0)
        else:
            return None
    return None if words else SimpleNamespace(**declared.values)

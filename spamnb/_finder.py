"""Find the package's own modules.

A mail hook imports some forty of them for one message. Opening a library for each compiled module,
and searching a folder for each name, would add a third to what that costs. So `setup.py` links all
the Cython into the library of `_core`, and this goes straight to the file.
"""

import os
import sys
from _frozen_importlib import ModuleSpec  # importlib.machinery is slow to import
from _frozen_importlib_external import EXTENSION_SUFFIXES, ExtensionFileLoader, SourceFileLoader

COMPILED = {  # by package
    "spamnb": "_core",
    "spamnb._base": "batch stamps",
    "spamnb._counts": "dense table",
    "spamnb._mailbox": "files ref separators",
    "spamnb._message": (
        "digest enclosures headers html links marks mime reader sender transfer unicode"
    ),
    "spamnb._model": "entry revisions row score weigh",
    "spamnb._model.plain": "rows weights",
    "spamnb._serve": "packets",
    "spamnb._store.entries": "records",
    "spamnb._store.snapshot": "blocks",
    "spamnb._tokens": "fields header_fields plain relations sender_tokens structure words",
}
_ROOT = __file__.rpartition("/")[0]
_LIBRARY = next(filter(os.path.exists, [f"{_ROOT}/_core{end}" for end in EXTENSION_SUFFIXES]), "")


class Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("spamnb."):
            return None
        package, _, module = name.rpartition(".")
        stem = _ROOT + name.removeprefix("spamnb").replace(".", "/")
        if _LIBRARY and module in COMPILED.get(package, "").split():
            spec = ModuleSpec(name, ExtensionFileLoader(name, _LIBRARY), origin=_LIBRARY)
        elif os.access(file := f"{stem}.py", os.F_OK):
            spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
        elif os.access(file := f"{stem}/__init__.py", os.F_OK):
            spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
            spec.submodule_search_locations = [stem]
        else:
            return None
        spec.has_location = True
        return spec


sys.meta_path.insert(0, Finder)

"""Compile the package's .pyx files, and link them into one library (see spamnb/_finder.py).

SPAMNB_CHECKED=1 turns on Cython's checks, and shows the address sanitizer where each buffer ends.
SPAMNB_WHEEL=1 builds for every Python from 3.11 on, and installs build/share, as `make wheel` does.
With CYTHON_CACHE_DIR, builds share the C of each module whose source is the same.
"""

import inspect
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

checked, portable = (os.environ.get(name) == "1" for name in ("SPAMNB_CHECKED", "SPAMNB_WHEEL"))
# Fused multiply-adds would make scores differ between processors.
flags = ["-ffp-contract=off", *(["-O1", "-g", "-DSPAMNB_CHECKED"] if checked else ["-O3", "-g0"])]
if checked:  # or Cython's own code adds 0 to a null pointer, at which Clang's sanitizer stops
    flags.append("-DCYTHON_VECTORCALL_TPNEW=0")
directives = {"language_level": 3, "boundscheck": checked, "cdivision": True, "auto_pickle": False}
directives["binding"] = False  # functions that can be inspected take longer to import
shared = sorted(path for path in Path("build/share").rglob("*") if portable and path.is_file())


def spare_imports(extension: Extension) -> None:
    """Under the limited API, Cython imports `inspect` and `collections.abc` to read a few flags.

    A mail hook would wait for those on every message. The flags of code objects are the same from
    3.11 on, so they are compiled in, and the classes come from a module that is always loaded.
    """
    known = [(name, str(value)) for name, value in vars(inspect).items() if name.startswith("CO_")]
    extension.define_macros += known
    for path in map(Path, extension.sources):
        code = path.read_bytes()
        for slow, loaded in (b"inspect", b"sys"), (b"collections.abc", b"_collections_abc"):
            call = b'PyImport_ImportModule("%s")'
            code = code.replace(call % slow, call % loaded, 1)  # the first is in the start-up code
        path.write_bytes(code)


class Build(build_ext):
    """Runs Cython here, so that an sdist or a question for the metadata does not wait for it."""

    def build_extension(self, extension: Extension) -> None:
        shutil.rmtree("build/cython", ignore_errors=True)  # it may have had other directives
        modules = cythonize(
            extension.sources,
            build_dir="build/cython",
            cache=os.environ.get("CYTHON_CACHE_DIR", False),
            nthreads=os.cpu_count(),
            compiler_directives=directives,
        )
        extension.sources = [module.sources[0] for module in modules]
        extension.include_dirs += sorted({path for each in modules for path in each.include_dirs})
        if portable:
            spare_imports(extension)
        compile_files = self.compiler.compile

        def compile_each(sources: list[str], **options: object) -> list[str]:
            """setuptools would compile the sources of one library on one core."""
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda c: compile_files([c], **options)[0], sources))

        self.compiler.compile = compile_each
        super().build_extension(extension)


library = Extension(
    "spamnb._core",
    sorted(map(str, Path("spamnb").rglob("*.pyx"))),
    extra_compile_args=flags,
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if portable else [],
    py_limited_api=portable,
)
setup(
    ext_modules=[library],
    cmdclass={"build_ext": Build},
    data_files=[(str(path.parent.relative_to("build")), [str(path)]) for path in shared],
    options={"bdist_wheel": {"py_limited_api": "cp311"} if portable else {}},
)

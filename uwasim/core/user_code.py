"""Runs a Python file that a user names."""

import hashlib
import sys
import types
from functools import cache


@cache
def run_user_code(code: bytes, path: str) -> types.ModuleType:
    """Return the module that a file's text makes. The same text runs only once."""
    module = types.ModuleType(f"user_code_{hashlib.sha256(code).hexdigest()[:16]}")
    module.__file__, sys.modules[module.__name__] = path, module
    try:
        exec(compile(code, path, "exec"), module.__dict__)
    finally:
        # Dask sends a class that cannot be imported whole, so its workers need no copy of the file.
        del sys.modules[module.__name__]
    return module

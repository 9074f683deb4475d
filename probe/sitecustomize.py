"""Python runs this at start-up, because the harness puts its folder first on PYTHONPATH.

Every Python of the job reads it, however old, so it keeps to syntax that all of them know.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
if sys.version_info[:2] >= (3, 8) and os.environ.get("BENCHMARK_TRAIN_PROBE"):  # noqa: UP036
    try:  # noqa: SIM105
        __import__("benchmark_train_probe").start()
    except Exception:
        pass  # the harness says so when no step reaches it

# The job gets the search path that it would have had, and the sitecustomize that this one hides.
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _folder]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if not str(_error).rstrip("'").endswith("sitecustomize"):
        raise
    sys.modules["sitecustomize"] = _this

"""Turning the values that scientific code produces into JSON."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

Json = dict[str, Any]


def encode(value: object) -> bytes:
    return json.dumps(plain(value), allow_nan=False, separators=(",", ":")).encode()


def plain(value: Any) -> Any:
    """The value in JSON's own types. A number that is not finite becomes the service's word."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        if math.isfinite(value):
            return value
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "isoformat"):
        return value.isoformat()
    # NumPy's scalars and arrays, and tensors. A long double answers with itself.
    if hasattr(value, "tolist") and type(native := value.tolist()) is not type(value):
        return plain(native)
    if hasattr(value, "__float__"):
        return plain(float(value))
    if isinstance(value, (bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, Iterable):
        return [plain(item) for item in value]
    # Some object in the metadata must not cost the result that it came with.
    return str(value)


def measurements(result: Any) -> Json:
    """The fields that tell a result: one number, or numbers by metric."""
    if hasattr(result, "items"):
        return {"values": {name: _number(value) for name, value in result.items()}}
    return {"value": _number(result)}


def _number(value: Any) -> Any:
    """Unwraps an array of one. The service explains whatever else is no number."""
    value = plain(value)
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return float(value) if isinstance(value, bool) else value

"""Puts the names that the study of conformance.py knows into half of the valid requests.

A schema cannot say which those are, so nearly every generated body would stop at a 422. The
generated numbers and texts stay, and so reach the store and the model.
"""

from __future__ import annotations

import secrets
import zlib
from typing import Any

import schemathesis

schemathesis.serializer.alias("application/x-ndjson", "text/plain")


def checksum(value: Any) -> int:
    return zlib.crc32(ascii(value).encode())


def point(generated: dict[str, Any]) -> dict[str, Any]:
    numbers = (value for value in generated.values() if type(value) in (int, float))
    return {"x": next(numbers, checksum(generated) % 1000 / 1000), "n": 3, "kind": 2}


def fitted(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [fitted(key, item) for item in value]
    if key == "trial" and isinstance(value, int):
        return value % 17 + 1
    if not isinstance(value, dict):
        return value
    if key in ("parameters", "points", "candidates") and "type" not in value:
        return point(value)
    if key in ("values", "stderr"):
        return dict(zip(["loss", "cost"], value.values(), strict=False))
    return value if key == "metadata" else {k: fitted(k, v) for k, v in value.items()}


def before_call(_context: Any, case: Any, _options: Any) -> None:
    is_valid = case.meta is not None and case.meta.generation.mode.is_positive
    if is_valid and isinstance(case.body, dict) and checksum(case.body) % 2:
        is_create = case.path == "/v1/studies"
        case.body = (
            case.body | {"name": secrets.token_hex(4)} if is_create else fitted("", case.body)
        )


schemathesis.hook(before_call)

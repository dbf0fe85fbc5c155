"""Frozen dataclasses in HDF5: arrays are datasets, scalars attributes, and nested values groups."""

import dataclasses
import hashlib
from typing import Any

import h5py
import numpy as np

from spkv import registry
from spkv.errors import require_memory


def _parts(value: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(value, tuple):
        return "tuple", {str(i): part for i, part in enumerate(value)}
    if isinstance(value, list):  # arrays of different lengths
        return "list", {"rows": np.concatenate(value), "offsets": np.cumsum([0, *map(len, value)])}
    if isinstance(value, dict):
        return "dict", value
    return type(value).__name__, {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}


def save(group: h5py.Group, value: Any) -> None:
    group.attrs["type"], parts = _parts(value)
    for name, part in parts.items():
        if isinstance(part, np.ndarray):
            group[name] = part
        elif isinstance(part, str) and group.name != "/":  # unlike a str, bytes go where HDF5 checks them
            group.attrs[name] = np.bytes_(part.encode())
        elif isinstance(part, str | int | float | np.generic):
            group.attrs[name] = part
        elif part is not None:
            save(group.create_group(name), part)


def load(node: Any) -> Any:
    if isinstance(node, h5py.Dataset):
        require_memory(node.size * node.dtype.itemsize, f"{node.file.filename}: {node.name}", "use a smaller model")
        return node[...]
    parts = {name: item.item() if isinstance(item, np.generic) else item for name, item in node.attrs.items()}
    parts = {name: item.decode() if isinstance(item, bytes) else item for name, item in parts.items()}
    type_name = parts.pop("type")
    parts |= {name: load(child) for name, child in node.items()}
    if type_name == "tuple":
        return tuple(parts[str(i)] for i in range(len(parts)))
    if type_name == "list":
        return np.split(parts["rows"], parts["offsets"][1:-1])
    if type_name == "dict":
        return {name: parts[name] for name in node}
    stored = registry.stored_type(type_name)
    return stored(**{f.name: parts[f.name] for f in dataclasses.fields(stored) if f.name in parts})


def fingerprint(*values: Any) -> str:
    """A digest of the contents. Fields at their defaults are skipped, so that a release may add one."""
    digest = hashlib.sha256()

    def feed(value: Any) -> None:
        if isinstance(value, np.ndarray):
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        elif isinstance(value, str | None):
            digest.update(repr(value).encode())
        elif isinstance(value, int | float | np.generic):
            digest.update(repr(float(value)).encode())
        else:
            type_name, parts = _parts(value)
            digest.update(type_name.encode())
            for name, part in parts.items():
                default = getattr(type(value), name, dataclasses.MISSING)
                if isinstance(part, np.ndarray) or default is dataclasses.MISSING or part != default:
                    digest.update(name.encode())
                    feed(part)

    feed(values)
    return digest.hexdigest()[:16]


def checksum(value: Any) -> int:
    """Of all the arrays. A plain sum takes far less time than reading them, and shows damage as well as a digest."""
    if isinstance(value, np.ndarray):
        data = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        words, rest = np.split(data, [len(data) // 8 * 8])
        return 1 + len(data) + int(words.view(np.uint64).sum()) + int(rest.sum())
    if isinstance(value, str | int | float | np.generic | None):
        return 0
    return sum(map(checksum, _parts(value)[1].values())) % 2**64


def outline(value: Any) -> Any:
    """A model's types, settings and shapes, without the last digits in which machines may differ."""
    if isinstance(value, np.ndarray):
        return value.shape
    if isinstance(value, str | None):
        return value
    if isinstance(value, int | float | np.generic):
        return f"{float(value):.4g}"
    if isinstance(value, list):
        return list(map(outline, value))
    if not (isinstance(value, tuple | dict) or dataclasses.is_dataclass(value)):  # a helper that is never stored
        return type(value).__name__, outline(vars(value))
    type_name, parts = _parts(value)
    return type_name, [(name, outline(part)) for name, part in parts.items()]

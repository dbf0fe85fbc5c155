"""Named front ends, as changes to `FrontEnd`'s defaults (the thesis's LFCC)."""

from typing import Any

_WIDE = {"window_ms": 25, "low_hz": 60, "high_hz": 3900, "filters": 32, "cepstra": 24}

PRESETS: dict[str, dict[str, Any]] = {
    "lfcc": {},
    "mfcc": {"scale": "mel", "window_ms": 16, "filters": 22, "cepstra": 12, "normalise": "warp"},
    "wide-lfcc": _WIDE,
    "wide-mfcc": _WIDE | {"scale": "mel"},
    "mfcc-16k": _WIDE | {"scale": "mel", "rate": 16000, "high_hz": 7600, "filters": 40},
}

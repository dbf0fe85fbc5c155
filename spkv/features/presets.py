"""Named front ends, as changes to `FrontEnd`'s defaults (the thesis's LFCC). Options read this without NumPy."""

from typing import Any

ENOUGH_SPEECH = 1.0  # seconds, in a test or in all of an enrolment; with less, the answer is unsure

_WIDE = {"window_ms": 25, "low_hz": 0, "high_hz": 4000}

PRESETS: dict[str, dict[str, Any]] = {
    "lfcc": {},
    "mfcc": {"scale": "mel", "window_ms": 16, "filters": 22, "cepstra": 12, "normalise": "warp"},
    "wide-lfcc": _WIDE | {"filters": 22, "cepstra": 21, "delta_window": 1},
    "wide-mfcc": _WIDE | {"scale": "mel", "filters": 20, "cepstra": 19, "tapers": 4},
    "mfcc-16k": _WIDE | {"scale": "mel", "rate": 16000, "high_hz": 7600, "filters": 30, "cepstra": 24},
}

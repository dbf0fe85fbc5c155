"""Speaker verification on CPUs. The Python interface is `spkv.api`."""

__version__ = "0.1.0"

"""Speaker verification on CPUs. The Python interface is `spkv.api`."""

__version__ = "0.2.0"

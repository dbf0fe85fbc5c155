"""`exp` and `log` in the base that NumPy computes fastest here. They are most of a mixture's or RBF kernel's cost.

With AVX-512, exp2 is the fastest. Without it, NumPy vectorises only exp, which is then twice as fast as exp2.
"""

import numpy as np
from numpy.lib.introspect import opt_func_info

_BINARY = not opt_func_info("^exp2$")["exp2"]["ff"]["current"].startswith("baseline")

exp, log = (np.exp2, np.log2) if _BINARY else (np.exp, np.log)
LOG_E = float(log(np.e))  # natural logarithms times this are in the base
LOG_2 = float(log(2.0))

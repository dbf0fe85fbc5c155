"""libsvm on a precomputed kernel, called without its Python wrapper's per-element conversions."""

import ctypes
import threading
from dataclasses import dataclass

import numpy as np

from spkv.errors import DataError, require_memory
from spkv.parallel import threads
from spkv.protocols import Array

NODE = np.dtype([("index", np.intc), ("value", np.double)], align=True)  # struct svm_node
TOLERANCE = 1e-5  # libsvm's usual 1e-3 would show in the scores' third digit
HARD_MARGIN = 1000.0  # in units of 1 / spread


@dataclass(frozen=True)
class Solution:
    """f(x) = sum_i coefficients[i] k(x_i, x) + bias, positive for the +1 class."""

    coefficients: Array
    bias: float


def kernel_nodes(size: int) -> Array:
    """libsvm's rows for `size` points: (0, serial number), then a node per kernel value, then an end mark."""
    nodes = np.zeros((size, size + 2), NODE)
    nodes["index"] = [*range(size + 1), -1]
    nodes["value"][:, 0] = np.arange(1, size + 1)
    return nodes


def solve(nodes: Array, members: Array, labels: Array, cost: float, tolerance: float = TOLERANCE) -> Solution:
    """Train on the rows `members` of `nodes`, whose labels are +1 or -1."""
    from libsvm import svm

    parameter = svm.svm_parameter(f"-s 0 -t 4 -c {float(cost)} -e {tolerance} -h 0 -q")
    svm.libsvm.svm_set_print_string_function(parameter.print_func)
    addresses = (nodes.ctypes.data + members * nodes.strides[0]).astype(np.uintp)
    labels = np.ascontiguousarray(labels, np.double)
    problem = svm.svm_problem.__new__(svm.svm_problem)
    problem.l = len(members)
    problem.y = labels.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    problem.x = addresses.ctypes.data_as(ctypes.POINTER(ctypes.POINTER(svm.svm_node)))
    model = svm.toPyModel(svm.libsvm.svm_train(problem, parameter))  # frees itself
    sign = model.label[0]  # libsvm's decision value is positive for its first label
    coefficients = np.zeros(len(members))
    coefficients[np.array(model.sv_indices[: model.l]) - 1] = model.sv_coef[0][: model.l]
    return Solution(sign * coefficients, -sign * model.rho[0])


def require_impostor_memory(count: int, item_bytes: int) -> None:
    needed = count * (2 * item_bytes + count * (8 + NODE.itemsize * threads()))
    require_memory(needed, f"an SVM with {count:,} impostors", "use fewer (--max-impostors)")


class AgainstImpostors:
    """One SVM after another against the same impostors, whose nodes are built once per thread."""

    def __init__(self, gram: Array, cost: float) -> None:
        self.gram = gram
        self._local = threading.local()
        # The impostors' variance in feature space sets the scale, so that one cost suits every kernel.
        self._spread = float(gram.diagonal().mean() - gram.mean())
        if not 0 < self._spread < np.inf:
            raise DataError("the impostors are all alike under this kernel, or it overflows; at least two must differ")
        self._cost = cost

    def train(self, cross: Array, own: Array, tolerance: float = TOLERANCE) -> Solution:
        """`cross` (k, impostors) and `own` (k, k) are the targets' kernels. Targets come last in the result."""
        count, size = len(self.gram), len(self.gram) + len(own)
        if len(getattr(self._local, "nodes", ())) < size:
            self._local.nodes = kernel_nodes(size + len(own) // 2)
            np.divide(self.gram, self._spread, out=self._local.nodes["value"][:count, 1 : count + 1])
        kernel = self._local.nodes["value"][:size, 1 : size + 1]
        kernel[count:] = np.hstack([cross, own]) / self._spread
        kernel[:count, count:] = kernel[count:, :count].T
        members = np.arange(size)
        solution = solve(self._local.nodes, members, np.where(members < count, -1, 1), self._cost, tolerance)
        return Solution(solution.coefficients / self._spread, solution.bias)

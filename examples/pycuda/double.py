"""Doubles an array with a kernel that is compiled when the script runs."""

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import driver
from pycuda.compiler import SourceModule

module = SourceModule("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
values = np.arange(256, dtype=np.float32)
module.get_function("twice")(driver.InOut(values), block=(256, 1, 1))
assert (values == 2 * np.arange(256)).all()
print("doubled", values.size, "values on", driver.Device(0).name())

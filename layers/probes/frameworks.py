"""frameworks.py NAME KERNELS [--allow-cpu]

Runs an operation on the GPU with one framework, and compares the result with plain Python's.
Runs on the image's own Python, and reports as probe.h describes. KERNELS is the file of the test
kernels for this GPU.
"""

import os
import random
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any, List, NoReturn

Matrix = List[List[float]]

PASSED, FAULTY_IMAGE, SKIPPED, ABSENT = 0, 3, 6, 7  # As in row.h.
SIZE = 32


def report(key: str, value: object) -> None:
    line = " ".join([key, *str(value).split()])[:900]
    os.write(3, line.encode(errors="replace") + b"\n")


def finish(outcome: int, detail: str) -> NoReturn:
    report("detail", detail)
    report("outcome", outcome)
    sys.stdout.flush()
    os._exit(0)


class OnCpu(Exception):
    """The framework would compute on the CPU."""


def require_gpu(condition: object, reason: str) -> None:
    if not condition:
        raise OnCpu(reason)


def is_installed(distribution: str) -> bool:
    from importlib import metadata

    try:
        return bool(metadata.version(distribution))
    except metadata.PackageNotFoundError:
        return False


def arrays(*matrices: Matrix) -> List[Any]:
    return [import_module("numpy").array(matrix, "float32") for matrix in matrices]


def with_torch(torch: Any, a: Matrix, b: Matrix) -> Any:
    require_gpu(torch.version.cuda, "this build has no CUDA")
    left, right = (torch.tensor(matrix, device="cuda") for matrix in (a, b))
    # A 1x1 convolution is a matrix product too. This uses cuDNN, cuBLAS and torch's own kernels.
    convolved = torch.conv2d(right.view(1, SIZE, SIZE, 1), left.view(SIZE, SIZE, 1, 1))
    return (left @ right + convolved.view(SIZE, SIZE)) / 2


def with_jax(jax: Any, a: Matrix, b: Matrix) -> Any:
    require_gpu(jax.default_backend() == "gpu", f"its backend is {jax.default_backend()}")
    left, right = (jax.numpy.array(matrix) for matrix in (a, b))
    convolved = jax.lax.conv(right[None, :, :, None], left[:, :, None, None], (1, 1), "VALID")
    return (left @ right + convolved[0, :, :, 0]) / 2


def with_tensorflow(tf: Any, a: Matrix, b: Matrix) -> Any:
    require_gpu(tf.config.list_physical_devices("GPU"), "it finds no GPU")
    tf.config.set_soft_device_placement(False)
    with tf.device("/GPU:0"):
        left, right = tf.constant(a), tf.constant(b)
        convolved = tf.nn.conv2d(left[None, None], right[None, None], 1, "VALID")
        return ((left @ right + convolved[0, 0]) / 2).numpy()


def with_cupy(cupy: Any, a: Matrix, b: Matrix) -> Any:
    left, right = (cupy.array(matrix, "float32") for matrix in (a, b))
    # Kernels that CuPy compiles on the spot. Its `@` needs cuBLAS, which an image may leave out.
    return (left[:, :, None] * right).sum(axis=1)


def with_pycuda(_: Any, a: Matrix, b: Matrix) -> Any:
    import_module("pycuda.autoinit")
    driver = import_module("pycuda.driver")
    left, right, product = arrays(a, b, a)
    size = import_module("numpy").int32(SIZE)
    arguments = [driver.In(left), driver.In(right), driver.Out(product), size, size, size]
    multiply = driver.module_from_file(sys.argv[2]).get_function("multiply")
    multiply(*arguments, block=(16, 16, 1), grid=(SIZE // 16, SIZE // 16))
    return product


def with_numba(numba: Any, a: Matrix, b: Matrix) -> Any:
    cuda = import_module("numba.cuda")
    require_gpu(not numba.config.ENABLE_CUDASIM, "its simulator is on")

    def multiply(left: Any, right: Any, product: Any) -> None:
        row, column = cuda.grid(2)
        product[row, column] = 0
        for k in range(SIZE):
            product[row, column] += left[row, k] * right[k, column]

    on_gpu = [cuda.to_device(array) for array in arrays(a, b, a)]
    cuda.jit(multiply)[(1, 1), (SIZE, SIZE)](*on_gpu)
    return on_gpu[2].copy_to_host()


def onnx_model() -> bytes:
    """c = a @ b, in protobuf's encoding. Every field is shorter than 128 bytes."""

    def field(number: int, content: bytes) -> bytes:
        return bytes([number << 3 | 2, len(content)]) + content

    def tensor(number: int, name: bytes) -> bytes:
        floats = field(1, b"\x08\x01")
        return field(number, field(1, name) + field(2, floats))

    node = field(1, b"a") + field(1, b"b") + field(2, b"c") + field(4, b"MatMul")
    graph = field(1, node) + field(2, b"g") + tensor(11, b"a") + tensor(11, b"b") + tensor(12, b"c")
    format_7, operator_set_13 = b"\x08\x07", field(8, b"\x10\x0d")
    return format_7 + field(7, graph) + operator_set_13


def with_onnxruntime(onnxruntime: Any, a: Matrix, b: Matrix) -> Any:
    cuda = "CUDAExecutionProvider"
    require_gpu(cuda in onnxruntime.get_available_providers(), f"this build has no {cuda}")
    session = onnxruntime.InferenceSession(onnx_model(), providers=[cuda])
    require_gpu(cuda in session.get_providers(), f"its {cuda} did not load")
    session.disable_fallback()
    return session.run(None, dict(zip("ab", arrays(a, b))))[0]


OPERATIONS = {
    "torch": with_torch,
    "jax": with_jax,
    "tensorflow": with_tensorflow,
    "cupy": with_cupy,
    "pycuda": with_pycuda,
    "numba": with_numba,
    "onnxruntime": with_onnxruntime,
}


def is_meant_for_cpu(name: str) -> bool:
    """Many GPU programs also use one of these on the CPU, as a helper."""
    if name == "numba":
        # Its built-in CUDA target needs NVVM, which other frameworks bring for their own sake.
        alone = not any(map(find_spec, ["jax", "tensorflow", "torch"]))
        return not (is_installed("numba-cuda") or alone and os.path.exists("/usr/local/cuda/nvvm"))
    if name == "onnxruntime":
        return not is_installed("onnxruntime-gpu")
    return name == "tensorflow" and is_installed("tensorflow-cpu")


def test(name: str) -> None:
    module = import_module(name)
    report("version", getattr(module, "__version__", None) or getattr(module, "VERSION_TEXT", ""))
    report("path", os.path.realpath(os.path.dirname(module.__file__ or "")))
    # Multiples of 1/16, whose products are exact even in TF32.
    a, b = (
        [[random.randint(-16, 16) / 16 for _ in range(SIZE)] for _ in range(SIZE)] for _ in "ab"
    )
    product = OPERATIONS[name](module, a, b).tolist()
    for row in range(SIZE):
        for column in range(SIZE):
            found = product[row][column]
            expected = sum(a[row][k] * b[k][column] for k in range(SIZE))
            if not abs(found - expected) < 1e-3:
                finish(FAULTY_IMAGE, f"the product at ({row}, {column}) is {found}, not {expected}")


def main() -> None:
    name = sys.argv[1]
    found = find_spec(name)
    if found is None or found.origin is None:  # A bare directory of that name has no origin.
        finish(ABSENT, "")
    if is_meant_for_cpu(name):
        finish(SKIPPED, "only its package for the CPU is installed")
    # Otherwise they take nearly all of the GPU's memory, which fails on a shared one.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    try:
        test(name)
    except OnCpu as reason:
        print(f"If that is meant, add cpu-{name} to the spec's verify.allow.", file=sys.stderr)
        finish(SKIPPED if "--allow-cpu" in sys.argv else FAULTY_IMAGE, f"runs on the CPU: {reason}")
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        finish(FAULTY_IMAGE, f"{type(error).__name__}: {error}")
    finish(PASSED, "a matrix product matches the CPU")


main()

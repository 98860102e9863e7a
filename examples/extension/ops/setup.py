from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="ops",
    version="1.0",
    install_requires=["torch"],
    ext_modules=[CUDAExtension("ops", ["ops.cpp", "twice.cu"])],
    cmdclass={"build_ext": BuildExtension},
)

# JAX. Its extra names the major version of CUDA.
base: debian:12
cuda: 13.0
cudnn: 9
pip: ["jax[cuda13]"]

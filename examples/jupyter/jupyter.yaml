# JupyterLab with CUDA cells: run `%load_ext nvcc4jupyter`, and start a cell with `%%cuda`.
base: debian:12
cuda: {version: 13.0, nvcc: true}
pip: [jupyterlab, nvcc4jupyter]
run: [useradd -m -u 1000 me]
user: me
workdir: /home/me
cmd: [jupyter, lab, --ip=0.0.0.0]

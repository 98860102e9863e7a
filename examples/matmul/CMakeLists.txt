cmake_minimum_required(VERSION 3.20)
project(matmul LANGUAGES CXX CUDA)

add_executable(matmul matmul.cu)
set_target_properties(matmul PROPERTIES CUDA_RUNTIME_LIBRARY Shared)

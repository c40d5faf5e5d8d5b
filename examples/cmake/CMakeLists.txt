cmake_minimum_required(VERSION 3.18)
project(scale LANGUAGES C CXX CUDA)

add_executable(scale main.cpp report.c kernels/scale.cu)
target_include_directories(scale PRIVATE .)

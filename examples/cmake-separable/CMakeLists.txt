cmake_minimum_required(VERSION 3.21)
project(fill LANGUAGES CXX CUDA)

add_library(fill STATIC fill.cu value.cu)
add_executable(app main.cpp)
set_target_properties(fill app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(app fill)

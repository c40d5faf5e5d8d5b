# Run `shim cmake init`, then `cmake -B build -DCMAKE_TOOLCHAIN_FILE=shim.cmake`.
cmake_minimum_required(VERSION 3.21)
project(versioned LANGUAGES C)

# With add_custom_command, make would run this once for each of the two targets, at the same time.
shim_generate(
  OUTPUT gen/version.h
  DEPENDS VERSION version.sh
  COMMAND sh ${CMAKE_SOURCE_DIR}/version.sh ${CMAKE_SOURCE_DIR}/VERSION gen/version.h)

foreach(name IN ITEMS client server)
  add_executable(${name} main.c gen/version.h)
  target_include_directories(${name} PRIVATE ${CMAKE_BINARY_DIR}/gen)
endforeach()

# Written by `shim cmake init`. Name it as CMAKE_TOOLCHAIN_FILE, or include it before project().
# It holds no machine's paths, and leaves alone what is already set.
include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "shim.cmake needs CMake 3.21. With an older one, set CC=shim-cc and CXX=shim-c++.")
endif()

find_program(SHIM_EXECUTABLE shim REQUIRED)
get_filename_component(_shim_bin "${SHIM_EXECUTABLE}" DIRECTORY)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SHIM_EXECUTABLE _shim_facts _shim_files)
if(NOT _shim_facts)
  set(_shim_files "${CMAKE_BINARY_DIR}/CMakeFiles/shim")
  execute_process(
    COMMAND "${SHIM_EXECUTABLE}" cmake facts
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    OUTPUT_VARIABLE _shim_facts OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
endif()
foreach(name IN ITEMS nvcc cuda_archs hip_archs hip_clang hip_clang_folder hip_flags hip_root hip_libraries)
  string(JSON _shim_${name} GET "${_shim_facts}" ${name})
  string(REPLACE "," ";" _shim_${name} "${_shim_${name}}")
endforeach()

# A compiler that the user has chosen gets the shim as its launcher.
function(_shim_use language variable program)
  if(program AND NOT CMAKE_${language}_COMPILER AND NOT DEFINED ENV{${variable}})
    set(CMAKE_${language}_COMPILER "${program}" CACHE FILEPATH "${language} compiler")
  endif()
  if(NOT "${CMAKE_${language}_COMPILER}$ENV{${variable}}" MATCHES "shim-[a-z+]+$" AND NOT CMAKE_${language}_COMPILER_LAUNCHER)
    set(CMAKE_${language}_COMPILER_LAUNCHER "${SHIM_EXECUTABLE}" PARENT_SCOPE)
  endif()
endfunction()

function(_shim_script name text)
  file(CONFIGURE OUTPUT "${_shim_files}/${name}" CONTENT "#!/bin/sh\n${text}\n" @ONLY)
  file(CHMOD "${_shim_files}/${name}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE)
endfunction()

function(_shim_quote result text)
  string(REPLACE "'" "'\\''" text "${text}")
  set(${result} "'${text}'" PARENT_SCOPE)
endfunction()

_shim_use(C CC "${_shim_bin}/shim-cc")
_shim_use(CXX CXX "${_shim_bin}/shim-c++")

if(_shim_nvcc)
  _shim_use(CUDA CUDACXX "${_shim_bin}/shim-nvcc")
  if(_shim_cuda_archs AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "${_shim_cuda_archs}")
  endif()
endif()

if(_shim_hip_clang)
  # For enable_language(HIP), which refuses hipcc. clang must be told what hipcc would tell it.
  _shim_use(HIP HIPCXX "${_shim_hip_clang}")
  string(APPEND CMAKE_HIP_FLAGS_INIT " ${_shim_hip_flags}")
  if(_shim_hip_archs AND NOT DEFINED CMAKE_HIP_ARCHITECTURES)
    set(CMAKE_HIP_ARCHITECTURES "${_shim_hip_archs}")
  endif()
  if(NOT DEFINED CMAKE_HIP_PLATFORM)
    set(CMAKE_HIP_PLATFORM amd)
  endif()
  set(_shim_package "cmake/hip-lang/hip-lang-config.cmake")
  if(CMAKE_VERSION VERSION_LESS 3.28 AND NOT EXISTS "${_shim_hip_root}/lib/${_shim_package}")
    # These releases look only in lib/cmake, and distributions install elsewhere.
    file(CONFIGURE OUTPUT "${_shim_files}/lib/${_shim_package}"
         CONTENT "include([==[${_shim_hip_libraries}/${_shim_package}]==])\n" @ONLY)
    list(APPEND CMAKE_SYSTEM_PREFIX_PATH "${_shim_hip_libraries}/cmake")
    set(CMAKE_HIP_COMPILER_ROCM_ROOT "${_shim_files}")
  elseif(NOT CMAKE_HIP_COMPILER_ROCM_ROOT)
    set(CMAKE_HIP_COMPILER_ROCM_ROOT "${_shim_hip_root}")
  endif()

  # For find_package(HIP MODULE). Its scripts call hipconfig and hipcc during the build.
  list(APPEND CMAKE_MODULE_PATH "${_shim_hip_libraries}/cmake/hip" "${_shim_hip_root}/hip/cmake")
  _shim_quote(_shim_word "${_shim_hip_root}/bin/hipconfig")
  _shim_script(hipconfig "HIP_PLATFORM=\${HIP_PLATFORM:-amd} exec ${_shim_word} \"$@\"")
  _shim_quote(_shim_word "${_shim_bin}/shim-hipcc")
  _shim_script(hip-link "case $1 in -*) ;; *) shift ;; esac\nexec ${_shim_word} \"$@\"")
  set(CMAKE_EXECUTABLE_RUNTIME_HIP_FLAG "-Wl,-rpath,") # It would leave the run path out.
  set(CMAKE_EXECUTABLE_RUNTIME_HIP_FLAG_SEP ":")
  set(CMAKE_SHARED_LIBRARY_RUNTIME_HIP_FLAG "-Wl,-rpath,")
  set(CMAKE_SHARED_LIBRARY_RUNTIME_HIP_FLAG_SEP ":")
  set(HIP_CLANG_PATH "${_shim_hip_clang_folder}" CACHE PATH "The folder of HIP's clang")
  set(HIP_ROOT_DIR "${_shim_hip_root}" CACHE PATH "HIP's installation")
  set(HIP_HIPCC_EXECUTABLE "${_shim_bin}/shim-hipcc" CACHE FILEPATH "hipcc, behind the shim")
  set(HIP_HIPCONFIG_EXECUTABLE "${_shim_files}/hipconfig" CACHE FILEPATH "hipconfig")
  set(HIP_HIPCC_CMAKE_LINKER_HELPER "${_shim_files}/hip-link" CACHE FILEPATH "Links for FindHIP")
endif()

# hip_library(NAME [STATIC|SHARED|MODULE|OBJECT] [SOURCES] FILE... [DEPS TARGET...] [OPTIONS FLAG...])
# Its .hip and .cu files are HIP. They need no enable_language(HIP): shim-c++ compiles and links them.
function(hip_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;SRCS;DEPS;OPTIONS")
  add_library(${name} ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES} ${arg_SRCS})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  _shim_hip_target(${name})
endfunction()

function(hip_binary name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;SRCS;DEPS;OPTIONS")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES} ${arg_SRCS})
  _shim_hip_target(${name})
endfunction()

# A hip_binary that CTest runs, with any ARGS.
function(hip_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;SRCS;DEPS;OPTIONS;ARGS")
  hip_binary(${name} ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES} ${arg_SRCS} DEPS ${arg_DEPS} OPTIONS ${arg_OPTIONS})
  add_test(NAME ${name} COMMAND ${name} ${arg_ARGS})
endfunction()

function(_shim_hip_target name)
  if(NOT CMAKE_CXX_COMPILER MATCHES "shim-c\\+\\+$")
    message(FATAL_ERROR "${name} needs shim-c++ as the C++ compiler, and this is ${CMAKE_CXX_COMPILER}. "
                        "Include shim.cmake before project(), unset CXX, and set SHIM_HOST_COMPILER in its place.")
  endif()
  get_target_property(sources ${name} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.(hip|cu|hip\\.(cc|cpp))$")
  list(TRANSFORM CMAKE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE archs)
  set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -x hip ${archs} ${arg_OPTIONS})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PUBLIC ${arg_DEPS})
endfunction()

# shim_generate(OUTPUT FILE... [DEPENDS FILE...] COMMAND WORD... [WORKING_DIRECTORY DIR] [TARGET NAME] [DETERMINISTIC])
# add_custom_command, for outputs that several targets may share. TARGET adds a target that builds them.
function(shim_generate)
  cmake_parse_arguments(PARSE_ARGV 0 arg "DETERMINISTIC;VERBATIM" "WORKING_DIRECTORY;TARGET;COMMENT" "OUTPUT;DEPENDS;COMMAND")
  set(marks ${ARGV})
  list(FILTER marks INCLUDE REGEX "^(COMMAND|>|>>|<|\\||&&)$")
  if(NOT marks STREQUAL "COMMAND")
    message(FATAL_ERROR "shim_generate takes one COMMAND, and no shell reads it. Put more in a script, or in sh -c.")
  endif()
  if(NOT arg_OUTPUT OR NOT arg_COMMAND OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Write: shim_generate(OUTPUT FILE... DEPENDS FILE... COMMAND WORD...)")
  endif()
  set(words "")
  set(outputs "")
  foreach(path IN LISTS arg_OUTPUT)
    get_filename_component(path "${path}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    list(APPEND outputs "${path}")
    list(APPEND words --out "${path}")
  endforeach()
  foreach(path IN LISTS arg_DEPENDS)
    if(TARGET "${path}")
      get_target_property(type "${path}" TYPE)
      if(type MATCHES "UTILITY|INTERFACE|OBJECT")
        continue()
      endif()
      set(path "$<TARGET_FILE:${path}>")
    elseif(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${path}")
      set(path "${CMAKE_CURRENT_SOURCE_DIR}/${path}")
    else()
      get_filename_component(path "${path}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    endif()
    list(APPEND words --in "${path}")
  endforeach()
  if(arg_DETERMINISTIC)
    list(APPEND words --deterministic)
  endif()
  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    list(TRANSFORM arg_COMMAND REPLACE ".+" "$<TARGET_FILE:\\0>" AT 0)
    list(APPEND arg_DEPENDS "${program}")
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${SHIM_EXECUTABLE}" generate ${words} -- ${arg_COMMAND}
    DEPENDS ${arg_DEPENDS}
    WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
    COMMENT "${arg_COMMENT}"
    VERBATIM)
  if(arg_TARGET)
    add_custom_target(${arg_TARGET} DEPENDS ${outputs})
  endif()
endfunction()

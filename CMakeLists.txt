cmake_minimum_required(VERSION 3.25)
project(jobwatt VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "What a computing job cost in energy and resources")

option(JOBWATT_CORE_ONLY "Build only what measures, which needs no large library" OFF)
set(JOBWATT_STANDALONE "" CACHE PATH "The conda environment whose libraries are installed with jobwatt")
option(JOBWATT_TESTS "Build the tests" OFF)
option(JOBWATT_BENCHMARKS "Build the benchmarks" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -ffunction-sections -fdata-sections)

if(JOBWATT_STANDALONE)
  set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
endif()
if(SKBUILD)
  include(cmake/wheel.cmake)
endif()
# Clang 19 blames us for what libstdc++ 12's own stable_sort calls.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)

include(GNUInstallDirs)
include(cmake/layers.cmake)
include(cmake/places.cmake)
include(cmake/tables.cmake)

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.75 REQUIRED CONFIG)
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)  # 3.4 or 5, which no one version request accepts
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# Only its headers: a shared toml++ would be one more library to load at every start.
add_library(tomlplusplus_headers INTERFACE)
target_include_directories(tomlplusplus_headers SYSTEM INTERFACE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(tomlplusplus_headers INTERFACE TOML_ENABLE_FORMATTERS=0)

# For the same reason, pugixml's archive where there is one.
find_library(pugixml_archive libpugixml.a)
add_library(pugixml_small INTERFACE)
target_include_directories(pugixml_small SYSTEM INTERFACE
  $<TARGET_PROPERTY:pugixml::pugixml,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(pugixml_small INTERFACE
  $<IF:$<BOOL:${pugixml_archive}>,${pugixml_archive},pugixml::pugixml>)

set(fmt_library fmt::fmt)
if(JOBWATT_STANDALONE)
  include(cmake/standalone.cmake)
endif()

add_subdirectory(src)
add_subdirectory(python/rur_plugins)
if(NOT CMAKE_CROSSCOMPILING)
  include(cmake/manual.cmake)
endif()
add_subdirectory(slurm)
add_subdirectory(examples)
set(Python_FIND_UNVERSIONED_NAMES FIRST)  # the python3 that also makes the tests' environment
if(SKBUILD OR JOBWATT_STANDALONE OR JOBWATT_TESTS OR JOBWATT_BENCHMARKS)
  find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
elseif(NOT CMAKE_CROSSCOMPILING)
  find_package(Python 3.9 COMPONENTS Interpreter Development.Module)
endif()
if(Python_FOUND)
  add_subdirectory(python)
else()
  message(STATUS "Python 3.9 or later was not found with its headers, so the module is left out")
endif()
if(JOBWATT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(JOBWATT_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(NOT SKBUILD)
  include(cmake/packages.cmake)
endif()
if(JOBWATT_STANDALONE)
  jobwatt_install_bundle()  # last, since it works on what has been installed
endif()

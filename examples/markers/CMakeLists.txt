# A project of its own, built against an installed jobwatt:
#   cmake -S examples/markers -B build/examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.16)
project(marker_examples LANGUAGES C CXX Fortran)

find_package(jobwatt REQUIRED)
find_package(Threads REQUIRED)

add_executable(stencil stencil.c)
target_link_libraries(stencil PRIVATE jobwatt::jobwatt)

add_executable(tasks tasks.cpp)
target_compile_features(tasks PRIVATE cxx_std_17)
target_link_libraries(tasks PRIVATE jobwatt::jobwatt Threads::Threads)

add_executable(integrate integrate.f90)
target_link_libraries(integrate PRIVATE jobwatt::fortran)

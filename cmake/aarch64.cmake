# A toolchain file for 64-bit Arm. JOBWATT_SYSROOT names a Debian root for arm64 that holds the libraries.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_SYSROOT ${JOBWATT_SYSROOT})
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES JOBWATT_SYSROOT)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR}
    ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)
# CMake would ask this machine's interpreter where the headers are.
file(GLOB Python_INCLUDE_DIR ${CMAKE_SYSROOT}/usr/include/python3.*)
# The compiler brings C headers of its own, which must not be mixed with the root's.
set(headers "-isystem =/usr/include/aarch64-linux-gnu -isystem =/usr/include")
set(CMAKE_C_FLAGS_INIT ${headers})
set(CMAKE_CXX_FLAGS_INIT "-isystem =/usr/include/c++/12 -isystem =/usr/include/aarch64-linux-gnu/c++/12 ${headers}")

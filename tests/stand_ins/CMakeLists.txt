set(JOBWATT_NVML_INCLUDE_DIR "$ENV{JOBWATT_NVML_INCLUDE_DIR}" CACHE PATH
    "The folder of NVIDIA's nvml.h, which the tests check our declarations against")
if(NOT JOBWATT_NVML_INCLUDE_DIR)
  # A build folder may be older than the variable.
  set(JOBWATT_NVML_INCLUDE_DIR "$ENV{JOBWATT_NVML_INCLUDE_DIR}")
endif()
if(NOT EXISTS "${JOBWATT_NVML_INCLUDE_DIR}/nvml.h")
  message(WARNING "The NVML tests are left out: set JOBWATT_NVML_INCLUDE_DIR to the folder of "
                  "nvml.h (conda-forge has it in cuda-nvml-dev)")
  return()
endif()

add_library(nvml_stand_in SHARED nvml.cpp nvml_declarations.cpp)
target_include_directories(nvml_stand_in SYSTEM PRIVATE ${JOBWATT_NVML_INCLUDE_DIR})
target_include_directories(nvml_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Like the real library, it must not carry the names of its types for UBSan to compare with ours.
target_compile_options(nvml_stand_in PRIVATE -O0 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
set_target_properties(nvml_stand_in PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins)

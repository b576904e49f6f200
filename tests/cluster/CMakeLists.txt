# One program, built against each MPI that the cluster tests use.
foreach(mpi IN ITEMS ompi-c mpich)
  pkg_check_modules(${mpi} QUIET IMPORTED_TARGET ${mpi})
  if(${mpi}_FOUND)
    add_executable(job_${mpi} mpi_job.c)
    target_link_libraries(job_${mpi} PRIVATE PkgConfig::${mpi})
    set_target_properties(job_${mpi} PROPERTIES UNITY_BUILD OFF
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
endforeach()

if(ompi-c_FOUND)
  add_executable(tiled_gemm ${PROJECT_SOURCE_DIR}/examples/steering/tiled_gemm.cpp)
  target_link_libraries(tiled_gemm PRIVATE libjobwatt PkgConfig::ompi-c Threads::Threads)
  set_target_properties(tiled_gemm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endif()

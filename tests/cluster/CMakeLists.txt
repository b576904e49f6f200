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

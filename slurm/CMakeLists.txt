find_path(JOBWATT_SLURM_INCLUDE_DIR slurm/spank.h)
if(NOT JOBWATT_SLURM_INCLUDE_DIR)
  message(STATUS "slurm/spank.h was not found, so the Slurm plugin is left out")
  return()
endif()

set(destination ${CMAKE_INSTALL_LIBDIR}/jobwatt)
file(RELATIVE_PATH jobwatt_from_plugin ${CMAKE_INSTALL_FULL_LIBDIR}/jobwatt
     ${CMAKE_INSTALL_FULL_BINDIR}/jobwatt)

add_library(spank MODULE spank.c site_steps.c reaped.c)
set_target_properties(spank PROPERTIES PREFIX "" OUTPUT_NAME spank_jobwatt UNITY_BUILD OFF
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
target_include_directories(spank SYSTEM PRIVATE ${JOBWATT_SLURM_INCLUDE_DIR})
target_compile_definitions(spank PRIVATE _GNU_SOURCE JOBWATT_FROM_PLUGIN="${jobwatt_from_plugin}")
target_link_libraries(spank PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS spank LIBRARY DESTINATION ${destination})

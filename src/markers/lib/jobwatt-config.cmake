# jobwatt::jobwatt  the library, for C and C++
# jobwatt::fortran  the same with its Fortran module, if that language is enabled by now
include(${CMAKE_CURRENT_LIST_DIR}/jobwatt-targets.cmake)

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET jobwatt::fortran)
  get_target_property(_jobwatt_include jobwatt::jobwatt INTERFACE_INCLUDE_DIRECTORIES)
  set(_jobwatt_modules ${CMAKE_CURRENT_BINARY_DIR}/jobwatt-fortran)
  add_library(jobwatt_fortran STATIC EXCLUDE_FROM_ALL ${_jobwatt_include}/jobwatt/jobwatt.f90)
  set_target_properties(jobwatt_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${_jobwatt_modules}
                        POSITION_INDEPENDENT_CODE ON)
  target_include_directories(jobwatt_fortran INTERFACE ${_jobwatt_modules})
  target_link_libraries(jobwatt_fortran PUBLIC jobwatt::jobwatt)
  add_library(jobwatt::fortran ALIAS jobwatt_fortran)
endif()

# The package is laid out under the build folder's python/, so that it can be used from there.
set(package ${PROJECT_BINARY_DIR}/python/jobwatt)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/jobwatt
     jobwatt/*.py jobwatt/*.pyi jobwatt/py.typed jobwatt/perun)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/jobwatt/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
if(Python_SOABI MATCHES "^cpython-[0-9]+t")  # a free-threaded Python has no stable ABI
  Python_add_library(python_markers MODULE WITH_SOABI ${sources})
else()
  # One module for Python 3.9 and later. CMake has USE_SABI for this only from 3.26 on.
  Python_add_library(python_markers MODULE ${sources})
  target_compile_definitions(python_markers PRIVATE Py_LIMITED_API=0x03090000)
  set_target_properties(python_markers PROPERTIES SUFFIX .abi3.so)
  file(REMOVE ${package}/_markers.${Python_SOABI}.so)  # Python would import that one first
endif()
target_link_libraries(python_markers PRIVATE libjobwatt)
target_include_directories(python_markers PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(python_markers PROPERTIES OUTPUT_NAME _markers C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  set(destination jobwatt)
else()
  set(destination ${JOBWATT_INSTALL_PYTHONDIR}/jobwatt)
  install(DIRECTORY jobwatt/ DESTINATION ${destination} PATTERN __pycache__ EXCLUDE)
endif()
cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE installed)
file(RELATIVE_PATH lib_from_module ${installed} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(python_markers PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_module})
install(TARGETS python_markers DESTINATION ${destination})

# Where the parts of an installation lie, seen from each other. The build folder is laid out alike.
set(JOBWATT_INSTALL_EXTRASDIR ${CMAKE_INSTALL_LIBEXECDIR}/jobwatt)
set(JOBWATT_INSTALL_DATADIR ${CMAKE_INSTALL_DATADIR}/jobwatt)
set(JOBWATT_INSTALL_PYTHONDIR lib/jobwatt/python CACHE STRING
    "The folder for the Python module, relative to the prefix")
if(SKBUILD)
  # The folders of a wheel come together only when it is installed.
  set(bin_to_extras ../libexec/jobwatt)
  set(extras_to_bin ../../bin)
  set(bin_to_data ../share/jobwatt)
else()
  file(RELATIVE_PATH bin_to_extras ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/jobwatt)
  file(RELATIVE_PATH extras_to_bin ${CMAKE_INSTALL_FULL_LIBEXECDIR}/jobwatt ${CMAKE_INSTALL_FULL_BINDIR})
  file(RELATIVE_PATH bin_to_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/jobwatt)
endif()
cmake_path(SET JOBWATT_BUILD_EXTRASDIR NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${bin_to_extras})
cmake_path(SET JOBWATT_BUILD_DATADIR NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${bin_to_data})

# The commands and files of the tools that jobwatt replaces: perun, EAR, CodeCarbon and PaRSEC's reader.
# It may use every folder but cli, and only cli uses it.
jobwatt_layer(compat/parsec USES sources report PRIVATE nlohmann_json::nlohmann_json)
if(JOBWATT_CORE_ONLY)
  return()
endif()

pkg_check_modules(hdf5 IMPORTED_TARGET hdf5>=1.10.7)
if(NOT hdf5_FOUND)  # RHEL's and conda-forge's have no hdf5.pc
  find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
  add_library(PkgConfig::hdf5 ALIAS hdf5::hdf5)
endif()
jobwatt_layer(compat/codecarbon USES common)
jobwatt_layer(compat/ear USES paraver pictures)
jobwatt_layer(compat/perun/files NAME perun_files USES common sources
              PRIVATE PkgConfig::hdf5 nlohmann_json::nlohmann_json)
jobwatt_layer(compat/perun/command NAME perun USES perun_files python)

# A script that is monitored finds jobwatt.perun here as "perun", whichever Python runs it.
file(MAKE_DIRECTORY ${JOBWATT_BUILD_DATADIR}/python)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/jobwatt/perun ${JOBWATT_BUILD_DATADIR}/python/perun
     SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/python/jobwatt/perun
        DESTINATION ${JOBWATT_INSTALL_DATADIR}/python PATTERN __pycache__ EXCLUDE)

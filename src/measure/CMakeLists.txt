# Reads a node's sensors and writes its recording.
#   sources  one file for each sensor
#   sampler  the process that reads them on schedule, one for each node and run
#   profiler the process that samples call stacks for --profile
# It uses recording and markers. The sampler also uses analysis, to leave the node's summary.
jobwatt_layer(measure/sources USES recording shm PRIVATE pugixml_small ${CMAKE_DL_LIBS})
jobwatt_layer(measure/sampler USES sources analysis worker_control)
if(JOBWATT_CORE_ONLY)
  return()
endif()
pkg_check_modules(libdw IMPORTED_TARGET libdw libelf)
if(libdw_FOUND AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  jobwatt_layer(measure/profiler USES sources PUBLIC PkgConfig::libdw)
else()
  message(WARNING "libdw was not found, or this architecture is unknown to the unwinder, so --profile is off")
endif()

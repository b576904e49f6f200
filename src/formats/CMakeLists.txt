# Writes runs as files for other programs, one folder for each format, and reads the logs of meters.
# common has what they share.
# It uses analysis, and views/report for wording. It cannot use measure.
if(JOBWATT_CORE_ONLY)
  return()
endif()

find_package(CURL REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET cairo)
jobwatt_layer(formats/common USES report PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(formats/csv USES common)
jobwatt_layer(formats/meters USES common PRIVATE CURL::libcurl nlohmann_json::nlohmann_json)
jobwatt_layer(formats/paraver USES common PRIVATE ZLIB::ZLIB nlohmann_json::nlohmann_json)
jobwatt_layer(formats/perfetto USES common)
jobwatt_layer(formats/pictures USES common PRIVATE PkgConfig::cairo)
jobwatt_layer(formats/stacks USES common PRIVATE ZLIB::ZLIB)

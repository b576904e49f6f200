# Shows figures to people: as text, in a terminal, on a page, and while the job runs.
# It uses analysis, and formats/common for charts. It cannot use measure.
jobwatt_layer(views/advice USES analysis)
jobwatt_layer(views/report USES advice PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(views/list USES report PUBLIC nlohmann_json::nlohmann_json)
jobwatt_layer(views/compare USES report PRIVATE nlohmann_json::nlohmann_json)
if(JOBWATT_CORE_ONLY)
  return()
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/web ${PROJECT_BINARY_DIR}/web)
add_dependencies(generated_sources web_header)
find_package(OpenSSL REQUIRED)
find_package(CURL REQUIRED)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)
jobwatt_layer(views/control USES recording settings worker_control)
jobwatt_layer(views/html USES common list PRIVATE web_files nlohmann_json::nlohmann_json)
jobwatt_layer(views/http USES base PRIVATE OpenSSL::SSL)
jobwatt_layer(views/live USES html http control
              PRIVATE CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json)
jobwatt_layer(views/top USES live PRIVATE PkgConfig::ncurses)

# Measures and bills every job of a cluster.
#   hooks               what the scheduler runs as root on the nodes and the controller
#   accounting/spool    a job's record, which waits in a folder until the database takes it
#   accounting/account  the database and its statements
# It uses measure, analysis, run/plugins, views and formats/common.
jobwatt_layer(site/accounting/spool USES advice PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(site/hooks USES sampler plugins spool)
if(JOBWATT_CORE_ONLY)
  return()
endif()

find_package(PostgreSQL REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
jobwatt_layer(site/accounting/account USES hooks common PRIVATE nlohmann_json::nlohmann_json
              PostgreSQL::PostgreSQL PkgConfig::sqlite ZLIB::ZLIB)

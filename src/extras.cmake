# jobwatt-extras: the layers that need large libraries, each with the search for its own.

set(extras_layers cli common)

add_subdirectory(${PROJECT_SOURCE_DIR}/web ${PROJECT_BINARY_DIR}/web)
add_dependencies(generated_sources web_header)
jobwatt_layer(formats/html USES common PRIVATE web_files nlohmann_json::nlohmann_json)
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET cairo)
jobwatt_layer(formats/pictures USES common PRIVATE PkgConfig::cairo)
list(APPEND extras_layers html pictures)

find_package(ZLIB REQUIRED)
jobwatt_layer(formats/csv USES common)
jobwatt_layer(formats/paraver USES common PRIVATE ZLIB::ZLIB nlohmann_json::nlohmann_json)
list(APPEND extras_layers csv paraver)

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp)
if(PROTOZERO_INCLUDE_DIR)
  jobwatt_layer(formats/perfetto USES common)
  target_include_directories(jobwatt_perfetto SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
  target_compile_definitions(jobwatt_perfetto INTERFACE JOBWATT_HAS_PERFETTO)
  list(APPEND extras_layers perfetto)
else()
  message(WARNING "protozero was not found, so \"export --to perfetto\" is off")
endif()

find_package(PostgreSQL REQUIRED)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
jobwatt_layer(acct/account USES site common PRIVATE nlohmann_json::nlohmann_json
              PostgreSQL::PostgreSQL PkgConfig::sqlite ZLIB::ZLIB)
list(APPEND extras_layers account)

jobwatt_layer(formats/ear USES paraver pictures)
list(APPEND extras_layers ear)

find_package(OpenSSL REQUIRED)
find_package(CURL REQUIRED)
jobwatt_layer(http USES base PRIVATE OpenSSL::SSL)
jobwatt_layer(live USES html http PRIVATE CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)
jobwatt_layer(top USES live PRIVATE PkgConfig::ncurses)
list(APPEND extras_layers live top)

pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET hdf5>=1.10.7)
jobwatt_layer(formats/perun NAME perun_files USES common
              PRIVATE PkgConfig::hdf5 nlohmann_json::nlohmann_json)
jobwatt_layer(perun USES perun_files launch PRIVATE nlohmann_json::nlohmann_json)
list(APPEND extras_layers perun)
# A script that is monitored finds jobwatt.perun here as "perun", whichever Python runs it.
file(MAKE_DIRECTORY ${JOBWATT_BUILD_DATADIR}/python)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/jobwatt/perun ${JOBWATT_BUILD_DATADIR}/python/perun
     SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/python/jobwatt/perun
        DESTINATION ${JOBWATT_INSTALL_DATADIR}/python PATTERN __pycache__ EXCLUDE)

jobwatt_layer(extras USES ${extras_layers})

# main() is in the extras layer; CMake only wants a source to know the language.
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp CONTENT "")
add_executable(jobwatt-extras ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(jobwatt-extras PRIVATE jobwatt_extras)
jobwatt_link_first(jobwatt-extras ${fast_layers} common csv paraver account http live)
target_link_options(jobwatt-extras PRIVATE LINKER:--gc-sections,--as-needed)
set_target_properties(jobwatt-extras PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${JOBWATT_BUILD_EXTRASDIR})
install(TARGETS jobwatt-extras DESTINATION ${JOBWATT_INSTALL_EXTRASDIR})
add_dependencies(programs jobwatt-extras)

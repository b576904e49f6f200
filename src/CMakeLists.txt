# Each layer may include only from those that it names, directly or through them.
jobwatt_layer(base PUBLIC fmt::fmt Threads::Threads Boost::headers cereal::cereal
              PRIVATE Iconv::Iconv PkgConfig::xxhash)
target_compile_definitions(jobwatt_base PRIVATE JOBWATT_VERSION="${PROJECT_VERSION}"
  JOBWATT_BIN_TO_EXTRAS="${bin_to_extras}" JOBWATT_EXTRAS_TO_BIN="${extras_to_bin}"
  JOBWATT_BIN_TO_DATA="${bin_to_data}")
jobwatt_layer(channel USES base)
add_subdirectory(marker)
jobwatt_layer(record USES base
              PRIVATE nlohmann_json::nlohmann_json PkgConfig::xxhash PkgConfig::zstd)
jobwatt_layer(sources USES record channel PRIVATE ${CMAKE_DL_LIBS})
jobwatt_layer(settings USES base PRIVATE tomlplusplus_headers)
jobwatt_layer(analysis USES record settings PRIVATE Eigen3::Eigen)

file(GLOB_RECURSE analysis_files CONFIGURE_DEPENDS analysis/* record/*)
set(analysis_version ${CMAKE_CURRENT_BINARY_DIR}/generated/analysis_version.hpp)
add_custom_command(OUTPUT ${analysis_version} DEPENDS ${analysis_files} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${analysis_version} "-DFILES=${analysis_files}"
          -P ${PROJECT_SOURCE_DIR}/cmake/digest_sources.cmake)
add_custom_target(generated_sources DEPENDS ${analysis_version})
add_dependencies(jobwatt_analysis generated_sources)
target_include_directories(jobwatt_analysis PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

jobwatt_layer(formats/parsec USES sources PRIVATE pugixml_small)
jobwatt_layer(control USES record channel settings)
jobwatt_layer(sampler USES analysis sources parsec control)
jobwatt_layer(report USES sampler PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(formats/common USES report PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(acct/spool USES analysis PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(plugins USES analysis)
jobwatt_layer(launch USES report plugins)
jobwatt_layer(peek USES report PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(embed USES launch PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(site USES sampler plugins spool)
jobwatt_layer(compare USES report PRIVATE nlohmann_json::nlohmann_json)
jobwatt_layer(cli USES compare launch peek embed site PRIVATE CLI11::CLI11)

# These run once in a job, and their size is memory that every node holds until it ends.
foreach(layer settings spool plugins launch peek embed site compare cli)
  target_compile_options(jobwatt_${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

add_executable(jobwatt main.cpp)
target_link_libraries(jobwatt PRIVATE jobwatt_cli)
set(fast_layers base record sources analysis sampler report)
jobwatt_link_first(jobwatt ${fast_layers})
target_link_options(jobwatt PRIVATE LINKER:--gc-sections,--as-needed)
install(TARGETS jobwatt)
if(NOT SKBUILD)  # a wheel holds no links
  file(MAKE_DIRECTORY ${JOBWATT_BUILD_EXTRASDIR})
  foreach(hook site-prolog site-epilog site-finish)
    file(CREATE_LINK ${extras_to_bin}/jobwatt ${JOBWATT_BUILD_EXTRASDIR}/${hook} SYMBOLIC)
    install(FILES ${JOBWATT_BUILD_EXTRASDIR}/${hook} DESTINATION ${JOBWATT_INSTALL_EXTRASDIR})
  endforeach()
endif()
add_custom_target(programs DEPENDS jobwatt libjobwatt)

if(NOT JOBWATT_CORE_ONLY)
  include(extras.cmake)
endif()

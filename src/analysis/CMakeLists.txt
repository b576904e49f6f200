# Turns recordings into figures: which meters to believe, the job's share, and its regions.
# It uses recording and settings. It reads no sensor and prints nothing.
jobwatt_layer(analysis USES recording settings PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
jobwatt_table(analysis cpu-tdp.csv)

# A cached summary is valid only for the code that made it.
file(GLOB_RECURSE analysis_files CONFIGURE_DEPENDS *.cpp *.hpp ../recording/*pp)
set(analysis_version ${CMAKE_CURRENT_BINARY_DIR}/generated/analysis_version.hpp)
add_custom_command(OUTPUT ${analysis_version} DEPENDS ${analysis_files} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${analysis_version} "-DFILES=${analysis_files}"
          -P ${PROJECT_SOURCE_DIR}/cmake/digest_sources.cmake)
add_custom_target(generated_sources DEPENDS ${analysis_version})
add_dependencies(jobwatt_analysis generated_sources)
target_include_directories(jobwatt_analysis PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

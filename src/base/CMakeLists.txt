# What any program needs: descriptors, clocks, files, text, errors and processes.
# It uses no other folder, and knows nothing of energy or jobs.
jobwatt_layer(base PUBLIC ${fmt_library} Threads::Threads Boost::headers cereal::cereal
              PRIVATE Iconv::Iconv PkgConfig::xxhash)
target_compile_definitions(jobwatt_base PRIVATE JOBWATT_VERSION="${PROJECT_VERSION}"
  JOBWATT_BIN_TO_EXTRAS="${bin_to_extras}" JOBWATT_EXTRAS_TO_BIN="${extras_to_bin}"
  JOBWATT_BIN_TO_DATA="${bin_to_data}")

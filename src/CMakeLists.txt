# Each layer may include only from those that it names, directly or through them.
jobwatt_layer(base PUBLIC fmt::fmt Threads::Threads Boost::headers cereal::cereal
              PRIVATE PkgConfig::xxhash)
target_compile_definitions(jobwatt_base PRIVATE JOBWATT_VERSION="${PROJECT_VERSION}")
jobwatt_layer(record USES base
              PRIVATE nlohmann_json::nlohmann_json PkgConfig::xxhash PkgConfig::zstd)
jobwatt_layer(sources USES record PRIVATE ${CMAKE_DL_LIBS})

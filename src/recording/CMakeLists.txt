# The one file format: series of readings, events and marks, and the folder of a run.
# It uses only base. docs/reference/recording.md describes the format.
jobwatt_layer(recording USES base
              PRIVATE nlohmann_json::nlohmann_json PkgConfig::xxhash PkgConfig::zstd)

# Measures a user's job.
#   launch     the wrapper: the job's process and signals, launchers, rounds and allocations
#   plugins    RUR's five phases, its built-in plugins and its outputs, for users and for a site
#   python     the hidden commands that the Python module drives
#   calibrate  fits a machine's power curve, and estimates a job that has not run yet
#   tune       searches for the setting of a command that costs least, and confirms it
#   forwarder  sends a recording to a server
#   prune      removes old runs
# It uses measure, analysis and views.
jobwatt_layer(run/plugins USES analysis)
jobwatt_layer(run/launch USES sampler report plugins)
jobwatt_layer(run/python USES launch PUBLIC nlohmann_json::nlohmann_json)
if(NOT JOBWATT_CORE_ONLY)
  jobwatt_layer(run/calibrate USES launch PRIVATE nlohmann_json::nlohmann_json)
  jobwatt_layer(run/tune USES launch PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
  jobwatt_layer(run/forwarder USES sampler live)
  jobwatt_layer(run/prune USES report)
endif()

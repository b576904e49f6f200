# Reads a node's sensors and writes its recording.
#   sources  one file for each sensor
#   sampler  the process that reads them on schedule, one for each node and run
# It uses recording and markers. The sampler also uses analysis, to leave the node's summary.
jobwatt_layer(measure/sources USES recording shm PRIVATE pugixml_small ${CMAKE_DL_LIBS})
jobwatt_layer(measure/sampler USES sources analysis worker_control)

# How a job marks regions and counters, and how its workers are parked and woken.
#   lib      libjobwatt, which runs inside the job and links only libc
#   shm      the memory that a job shares with the sampler
#   control  the commands to workers, and the file through which they reach the nodes
# It uses only base.
jobwatt_layer(markers/shm USES base)
jobwatt_layer(markers/control NAME worker_control USES shm)
add_subdirectory(lib)

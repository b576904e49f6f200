# The programs that the benchmarks in this folder run.
foreach(program bare_loop count_readings generate_run simulate_rapl)
  add_executable(${program} programs/${program}.cpp)
  target_link_libraries(${program} PRIVATE jobwatt_sampler)
  target_link_options(${program} PRIVATE LINKER:--as-needed)
endforeach()

target_link_libraries(generate_run PRIVATE jobwatt_profiler)

add_executable(simulate_nodes programs/simulate_nodes.cpp)
target_link_libraries(simulate_nodes PRIVATE jobwatt_live jobwatt_sampler)

find_package(benchmark REQUIRED)
add_executable(marker_costs programs/marker_costs.cpp)
target_link_libraries(marker_costs PRIVATE libjobwatt benchmark::benchmark)
add_executable(marker_flood programs/marker_flood.cpp)
target_link_libraries(marker_flood PRIVATE libjobwatt)

add_executable(simulate_tuning programs/simulate_tuning.cpp)
target_link_libraries(simulate_tuning PRIVATE jobwatt_tune)

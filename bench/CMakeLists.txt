# The programs that the benchmarks in this folder run.
foreach(program bare_loop count_readings generate_run simulate_rapl)
  add_executable(${program} programs/${program}.cpp)
  target_link_libraries(${program} PRIVATE jobwatt_sampler)
  target_link_options(${program} PRIVATE LINKER:--as-needed)
endforeach()

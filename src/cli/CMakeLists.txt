# The command line. commands/ has a file for each command, and main.cpp has the table of them.
# jobwatt starts hundreds of times on a node, so commands that need large libraries are in
# commands/extras and in a second program, jobwatt-extras. This folder may use every other.
jobwatt_layer(cli EXCLUDE "/((profiler_)?main.cpp|extras/[^/]*)$" USES compare list launch parsec python hooks
              PRIVATE CLI11::CLI11)

# These run once in a job, and their size is memory that every node holds until it ends.
foreach(layer settings spool plugins launch parsec python hooks advice compare cli)
  target_compile_options(jobwatt_${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

add_executable(jobwatt main.cpp)
target_link_libraries(jobwatt PRIVATE jobwatt_cli)
set(fast_layers base recording sources analysis sampler report)
jobwatt_link_first(jobwatt ${fast_layers})
target_link_options(jobwatt PRIVATE LINKER:--gc-sections,--as-needed)
install(TARGETS jobwatt)
file(MAKE_DIRECTORY ${JOBWATT_BUILD_EXTRASDIR})
foreach(hook prolog epilog finish)
  set(file ${JOBWATT_BUILD_EXTRASDIR}/site-${hook})
  if(SKBUILD)  # a wheel holds no links
    file(WRITE ${file} "#!/bin/sh\nexec \"\${0%/*}/${extras_to_bin}/jobwatt\" site ${hook} \"$@\"\n")
  else()
    file(CREATE_LINK ${extras_to_bin}/jobwatt ${file} SYMBOLIC)
  endif()
  install(PROGRAMS ${file} DESTINATION ${JOBWATT_INSTALL_EXTRASDIR})
endforeach()
add_custom_target(programs DEPENDS jobwatt libjobwatt)
if(JOBWATT_CORE_ONLY)
  return()
endif()

file(GLOB extra_commands CONFIGURE_DEPENDS commands/extras/*.cpp)
add_executable(jobwatt-extras main.cpp ${extra_commands})
target_compile_definitions(jobwatt-extras PRIVATE JOBWATT_EXTRAS)
target_link_libraries(jobwatt-extras PRIVATE jobwatt_cli jobwatt_account jobwatt_csv jobwatt_ear
  jobwatt_calibrate jobwatt_codecarbon jobwatt_tune jobwatt_meters jobwatt_stacks jobwatt_forwarder jobwatt_perun jobwatt_top
  jobwatt_prune jobwatt_perfetto)
jobwatt_link_first(jobwatt-extras ${fast_layers} common csv paraver account http live)
target_link_options(jobwatt-extras PRIVATE LINKER:--gc-sections,--as-needed)
set_target_properties(jobwatt-extras PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${JOBWATT_BUILD_EXTRASDIR})
install(TARGETS jobwatt-extras DESTINATION ${JOBWATT_INSTALL_EXTRASDIR})
add_dependencies(programs jobwatt-extras)

if(TARGET jobwatt_profiler)
  add_executable(jobwatt-profiler profiler_main.cpp)
  target_link_libraries(jobwatt-profiler PRIVATE jobwatt_profiler jobwatt_launch)
  target_link_options(jobwatt-profiler PRIVATE LINKER:--gc-sections,--as-needed)
  set_target_properties(jobwatt-profiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${JOBWATT_BUILD_EXTRASDIR})
  install(TARGETS jobwatt-profiler DESTINATION ${JOBWATT_INSTALL_EXTRASDIR})
  add_dependencies(programs jobwatt-profiler)
endif()

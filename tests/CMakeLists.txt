find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(jobwatt_test_support STATIC ${support_sources})
target_include_directories(jobwatt_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(jobwatt_test_support PUBLIC jobwatt_record GTest::gmock)

add_custom_target(unit_tests)

# jobwatt_unit_test(LAYER [lib...]) builds tests/unit/LAYER into one program.
function(jobwatt_unit_test layer)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/${layer}/*.cpp)
  add_executable(${layer}_test ${sources})
  target_link_libraries(${layer}_test PRIVATE jobwatt_${layer} jobwatt_test_support
                        GTest::gmock_main ${ARGN})
  # Optimising the tests' own code would triple their build time and show nothing.
  target_compile_options(${layer}_test PRIVATE -O0)
  add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  add_dependencies(unit_tests ${layer}_test)
endfunction()

jobwatt_unit_test(base)
jobwatt_unit_test(channel)
jobwatt_unit_test(record)
jobwatt_unit_test(analysis jobwatt_sources rapidcheck)
set_tests_properties(analysis PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=40")
jobwatt_unit_test(sampler)
jobwatt_unit_test(launch)
jobwatt_unit_test(compare)
add_subdirectory(stand_ins)
jobwatt_unit_test(sources)
# Perf events, IPMI and HSMP are simulated at the system call.
target_link_options(sources_test PRIVATE LINKER:--wrap=syscall,--wrap=ioctl)
if(TARGET nvml_stand_in)
  # Once it is loaded, dlopen finds it by its name.
  target_link_libraries(sources_test PRIVATE -Wl,--no-as-needed nvml_stand_in)
  target_compile_definitions(sources_test PRIVATE JOBWATT_HAS_NVML_STAND_IN)
endif()

add_subdirectory(cluster)
add_subdirectory(stress)
jobwatt_unit_test(parsec)
if(TARGET jobwatt_paraver)
  jobwatt_unit_test(paraver)
endif()
if(TARGET jobwatt_ear)
  jobwatt_unit_test(ear)
endif()
if(NOT JOBWATT_CORE_ONLY)
  add_subdirectory(fuzz)
endif()

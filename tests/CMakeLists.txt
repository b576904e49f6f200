find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(jobwatt_test_support STATIC ${support_sources})
target_include_directories(jobwatt_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(jobwatt_test_support PUBLIC jobwatt_recording GTest::gmock)

add_custom_target(unit_tests)

# jobwatt_unit_test(PATH [lib...]) builds tests/unit/PATH into one program, named for its layer.
function(jobwatt_unit_test path)
  cmake_path(GET path FILENAME layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/${path}/*.cpp)
  add_executable(${layer}_test ${sources})
  target_link_libraries(${layer}_test PRIVATE jobwatt_${layer} jobwatt_test_support
                        GTest::gmock_main ${ARGN})
  # Optimising the tests' own code would triple their build time and show nothing.
  target_compile_options(${layer}_test PRIVATE -O0)
  add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  add_dependencies(unit_tests ${layer}_test)
endfunction()

jobwatt_unit_test(base)
jobwatt_unit_test(settings)
jobwatt_unit_test(markers/shm)
jobwatt_unit_test(recording)
jobwatt_unit_test(analysis jobwatt_sources rapidcheck)
set_tests_properties(analysis PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=40")
jobwatt_unit_test(measure/sampler)
jobwatt_unit_test(run/launch)
jobwatt_unit_test(run/plugins)
jobwatt_unit_test(site/hooks)
jobwatt_unit_test(views/compare)
jobwatt_unit_test(views/report)
add_subdirectory(stand_ins)
jobwatt_unit_test(measure/sources jobwatt_parsec)
# Perf events, IPMI and HSMP are simulated at the system call.
target_link_options(sources_test PRIVATE LINKER:--wrap=syscall,--wrap=ioctl)
if(TARGET nvml_stand_in)
  # Once it is loaded, dlopen finds it by its name.
  target_link_libraries(sources_test PRIVATE -Wl,--no-as-needed nvml_stand_in)
  target_compile_definitions(sources_test PRIVATE JOBWATT_HAS_NVML_STAND_IN)
endif()

add_subdirectory(cluster)
add_subdirectory(stress)
if(NOT JOBWATT_CORE_ONLY)
  jobwatt_unit_test(compat/ear)
  jobwatt_unit_test(formats/paraver)
  jobwatt_unit_test(site/accounting/account)
  jobwatt_unit_test(views/live)
  add_subdirectory(fuzz)
endif()

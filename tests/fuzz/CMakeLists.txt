file(GLOB fuzz_targets CONFIGURE_DEPENDS targets/*.cpp)
list(APPEND fuzz_targets target.cpp)

# The same targets serve libFuzzer and, in every other build, a test that replays what was kept.
if(JOBWATT_LIBFUZZER)
  set(program fuzzer)
  add_executable(fuzzer ${fuzz_targets} libfuzzer.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  set(program fuzz_test)
  add_executable(fuzz_test EXCLUDE_FROM_ALL ${fuzz_targets} libfuzzer.cpp replay_test.cpp)
  target_compile_definitions(fuzz_test PRIVATE JOBWATT_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
  target_link_libraries(fuzz_test PRIVATE GTest::gmock_main)
  add_test(NAME fuzz COMMAND fuzz_test --gtest_brief=1)
  add_dependencies(other_tests fuzz_test)
endif()
target_compile_options(${program} PRIVATE -O0)
target_link_libraries(${program} PRIVATE jobwatt_account jobwatt_ear jobwatt_parsec jobwatt_perun_files
                      jobwatt_codecarbon jobwatt_list jobwatt_meters jobwatt_profiler jobwatt_tune jobwatt_test_support)

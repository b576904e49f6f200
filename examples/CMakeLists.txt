set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(heat heat.cpp)
target_link_libraries(heat PRIVATE Threads::Threads)

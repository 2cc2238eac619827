# Real servers, faults and child processes. It needs neither redlock nor GoogleTest, so that the
# benchmarks can use it too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(redlock_test_support STATIC ${sources})
target_include_directories(redlock_test_support PUBLIC ..)
target_link_libraries(redlock_test_support PUBLIC redlock::hiredis Threads::Threads)
set_target_properties(redlock_test_support PROPERTIES UNITY_BUILD ${REDLOCK_UNITY} UNITY_BUILD_BATCH_SIZE 0)

add_library(redlock_sanitizer_defaults OBJECT sanitizers/defaults.cpp)
target_link_libraries(redlock_test_support INTERFACE $<TARGET_OBJECTS:redlock_sanitizer_defaults>)
add_dependencies(redlock_test_support redlock_sanitizer_defaults)

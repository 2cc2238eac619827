# Each example is also a test: run with no arguments on a throwaway server, it must succeed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE redlock::redlock)
    add_test(NAME examples/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-redis $<TARGET_FILE:${name}>)
    set_tests_properties(examples/${name} PROPERTIES LABELS examples TIMEOUT 120)
endforeach()

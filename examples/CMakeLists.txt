# Each example is also a test on a throwaway server: it must succeed when run with no arguments, or else it
# has a script, <name>.test, that must.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE redlock::redlock)
    file(GLOB script ${name}.test)
    add_test(NAME examples/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-redis ${script} $<TARGET_FILE:${name}>)
    set_tests_properties(examples/${name} PROPERTIES LABELS examples TIMEOUT 120)
endforeach()

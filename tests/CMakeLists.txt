find_package(doctest REQUIRED)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE cudaimg_core doctest::doctest)
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
add_test(NAME unit COMMAND unit_tests)

add_subdirectory(fuzz)

# scripts/setup --tests installs pytest.
file(GLOB suites CONFIGURE_DEPENDS e2e/test_*.py)
foreach(suite IN LISTS suites)
  get_filename_component(name ${suite} NAME_WE)
  string(REPLACE "test_" "" name ${name})
  add_test(NAME ${name} COMMAND ${PROJECT_BINARY_DIR}/tools/bin/pytest -q ${suite})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "CUDAIMG=$<TARGET_FILE:cudaimg>;CUDAIMG_TEST_DATA=${PROJECT_BINARY_DIR}/test-data"
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${PROJECT_BINARY_DIR}"
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in"
    TIMEOUT 1200)
  if(name MATCHES "^(check_real|clusters|kill_sweep|large|old_cuda|other_tools|projects|release|torch)$")
    set_tests_properties(${name} PROPERTIES LABELS slow)
  endif()
endforeach()

file(GLOB targets CONFIGURE_DEPENDS *.cpp)
if(NOT CUDAIMG_FUZZ)
  # Only so that the linter finds them.
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${targets})
  target_link_libraries(fuzz_targets PRIVATE cudaimg_core)
  return()
endif()

# The parsers and what they stand on: a fifth of the program.
set(parsers ${sources})
list(FILTER parsers INCLUDE REGEX "/src/(archive/|base/|contents/|lock/lock|net/url|\
oci/(blob_source|document|image|layer_writer|layout)|python/(names|record|scripts|wheel)\\.|\
registry/(challenge|name)|store/(blobs|cache|pieced_blob|usage)|transport/reference)")
add_library(parsers STATIC ${parsers})
target_include_directories(parsers PUBLIC $<TARGET_PROPERTY:cudaimg_core,INCLUDE_DIRECTORIES>)
target_compile_definitions(parsers PUBLIC $<TARGET_PROPERTY:cudaimg_core,COMPILE_DEFINITIONS>)
target_compile_options(parsers PUBLIC -O1 -fsanitize=fuzzer-no-link -ffunction-sections)
target_link_libraries(parsers PUBLIC $<TARGET_PROPERTY:cudaimg_core,LINK_LIBRARIES>)

foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE parsers -fsanitize=fuzzer -Wl,--gc-sections)
endforeach()

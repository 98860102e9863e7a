cmake_minimum_required(VERSION 3.22)
project(cudaimg VERSION 0.1.0 LANGUAGES C CXX)

option(CUDAIMG_WERROR "Treat compiler warnings as errors" OFF)
option(CUDAIMG_FUZZ "Build the libFuzzer targets, which need Clang" OFF)
set(CUDAIMG_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(BUILD_TESTING "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow
  # GCC 12 reports these falsely inside std::string.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
  $<$<BOOL:${CUDAIMG_WERROR}>:-Werror>)

if(CUDAIMG_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-g1 -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${CUDAIMG_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${CUDAIMG_SANITIZE})
  if(CUDAIMG_SANITIZE STREQUAL thread)
    set_property(SOURCE src/sandbox/sandbox.cpp PROPERTY COMPILE_DEFINITIONS CUDAIMG_THREAD_SANITIZER)
  endif()
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  fmt libarchive libcrypto libcurl>=7.85 libdeflate libisal libseccomp libsolv libsolvext libssl
  libzstd yaml-cpp zlib)

file(GLOB_RECURSE layer_files CONFIGURE_DEPENDS layers/*)
add_custom_command(OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${PROJECT_SOURCE_DIR}/layers -DOUTPUT=embedded.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${layer_files} cmake/embed.cmake
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
add_library(cudaimg_core STATIC ${sources} embedded.cpp)
target_include_directories(cudaimg_core PUBLIC src)
target_compile_definitions(cudaimg_core PUBLIC CUDAIMG_VERSION="${PROJECT_VERSION}")
target_link_libraries(cudaimg_core PUBLIC
  PkgConfig::LIBRARIES Threads::Threads nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
  PRIVATE CLI11::CLI11)

add_executable(cudaimg src/main.cpp)
target_link_libraries(cudaimg PRIVATE cudaimg_core)
include(cmake/install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

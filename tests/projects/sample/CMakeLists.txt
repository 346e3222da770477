cmake_minimum_required(VERSION 3.21)
project(sample LANGUAGES C)

# Tests read this file to learn which steps ran.
file(APPEND ${CMAKE_SOURCE_DIR}/../events "configure\n")

if(INSTALLED_CORE)
  find_package(Core REQUIRED)
else()
  add_library(core SHARED native/core.c)
  target_include_directories(core PUBLIC $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/native> $<INSTALL_INTERFACE:include>)
  install(TARGETS core EXPORT core DESTINATION lib COMPONENT core)
  install(EXPORT core FILE CoreConfig.cmake DESTINATION lib/cmake/Core COMPONENT core)
  install(FILES native/core.h DESTINATION include COMPONENT core)
endif()

# A program in the scripts folder gets a launcher.
add_executable(sample-tool native/tool.c)
target_link_libraries(sample-tool PRIVATE core)
install(TARGETS sample-tool DESTINATION ${SKBUILD_SCRIPTS_DIR})

# In its package the module is served by the loader. Outside any package it gets a stand-in.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(_native MODULE WITH_SOABI native/module.c)
target_link_libraries(_native PRIVATE core)
install(TARGETS _native DESTINATION .)
install(TARGETS _native DESTINATION ${SKBUILD_PLATLIB_DIR})

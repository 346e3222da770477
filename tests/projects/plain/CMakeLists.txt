cmake_minimum_required(VERSION 3.21)
project(plain LANGUAGES C)

add_library(core SHARED native/core.c)
set_target_properties(core PROPERTIES VERSION 1.2.3 SOVERSION 1)
target_include_directories(core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/native> $<INSTALL_INTERFACE:plain/include>)
if(DEFINED OFFSET)
  target_compile_definitions(core PRIVATE OFFSET=${OFFSET})
endif()

add_executable(tool native/tool.c)
target_link_libraries(tool PRIVATE core)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(_native MODULE WITH_SOABI native/module.c)
target_link_libraries(_native PRIVATE core)

install(TARGETS core EXPORT core DESTINATION plain/lib COMPONENT core)
install(EXPORT core FILE CoreConfig.cmake DESTINATION plain/lib/cmake/Core COMPONENT core)
install(FILES native/core.h DESTINATION plain/include COMPONENT core)
install(TARGETS tool DESTINATION plain/bin COMPONENT tool)
install(TARGETS _native DESTINATION plain COMPONENT python)

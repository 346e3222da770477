# Included whenever a cross build enables a language. It corrects what no cache entry can.

# FindPython hides a cached SOABI behind its own answer, which is empty or this machine's.
function(_wheelset_keep_soabi variable)
  set(${variable} "${WHEELSET_SOABI}" PARENT_SCOPE)
endfunction()
variable_watch(Python_SOABI _wheelset_keep_soabi)
variable_watch(Python3_SOABI _wheelset_keep_soabi)

# Under policy CMP0190, CMake 4.1 to 4.4 run the interpreter only through the emulator of the target's programs.
# Ours is this machine's, and they have no variable that says so.
function(_wheelset_run_python_directly variable access value)
  if(value STREQUAL "NEW")
    set(${variable} OLD PARENT_SCOPE)
  endif()
endfunction()
if(CMAKE_VERSION VERSION_LESS 4.5)
  variable_watch(_Python_CROSSCOMPILING_POLICY _wheelset_run_python_directly)
  variable_watch(_Python3_CROSSCOMPILING_POLICY _wheelset_run_python_directly)
endif()

# zig cannot link a bundle, and Python imports a dynamic library as well.
if(APPLE AND WHEELSET_ZIG)
  foreach(_wheelset_language C CXX)
    string(REPLACE "-bundle" "-shared" CMAKE_SHARED_MODULE_CREATE_${_wheelset_language}_FLAGS
      "${CMAKE_SHARED_MODULE_CREATE_${_wheelset_language}_FLAGS}")
  endforeach()
endif()

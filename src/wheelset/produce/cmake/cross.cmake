# Included whenever a cross build enables a language. It corrects what no cache entry can.

# FindPython hides a cached SOABI behind its own answer, which is empty or this machine's.
function(_wheelset_keep_soabi variable)
  set(${variable} "${WHEELSET_SOABI}" PARENT_SCOPE)
endfunction()
variable_watch(Python_SOABI _wheelset_keep_soabi)
variable_watch(Python3_SOABI _wheelset_keep_soabi)

# zig cannot link a bundle, and Python imports a dynamic library as well.
if(APPLE AND WHEELSET_ZIG)
  foreach(_wheelset_language C CXX)
    string(REPLACE "-bundle" "-shared" CMAKE_SHARED_MODULE_CREATE_${_wheelset_language}_FLAGS
      "${CMAKE_SHARED_MODULE_CREATE_${_wheelset_language}_FLAGS}")
  endforeach()
endif()

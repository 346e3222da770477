# Part of the hook: what MSVC and clang-cl need. Most of it tests for them late, since a project may
# enable its languages long after project().

# With /Zi, all of a target's compiles write to one .pdb file. ccache then stores nothing, and sccache fails.
# With /Z7, each object holds its own, and the linker still makes a .pdb file of them.
function(_wheelset_embeds_debug_info result launcher)
  set(${result} FALSE PARENT_SCOPE)
  if(WHEELSET_DEBUG_SYMBOLS OR WHEELSET_DEBUG_FILES OR launcher MATCHES "ccache|buildcache")
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Without the policies CMP0091 and CMP0141, those flags are in variables, of which each folder has its own.
function(_wheelset_mend_msvc_flags variable access value)
  if(NOT value MATCHES "[-/](Z[iI]|MDd)" OR NOT MSVC)
    return()
  endif()
  string(REGEX MATCH "^CMAKE_[A-Z]+" prefix "${variable}")
  get_property(rule GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
  _wheelset_embeds_debug_info(embeds "${${prefix}_COMPILER_LAUNCHER} ${rule}")
  if(embeds)
    string(REGEX REPLACE "(^|[ \"=,])([-/])Z[iI]($|[ \",])" "\\1\\2Z7\\3" value "${value}")
  endif()
  if(CMAKE_MSVC_RUNTIME_LIBRARY STREQUAL "MultiThreadedDLL")
    string(REGEX REPLACE "(^|[ \"=,])([-/])MDd($|[ \",])" "\\1\\2MD\\3" value "${value}")
  endif()
  set(${variable} "${value}" PARENT_SCOPE)
endfunction()

if(WIN32)
  foreach(_wheelset_language C CXX CUDA)
    foreach(_wheelset_type "" _DEBUG _RELEASE _RELWITHDEBINFO _MINSIZEREL)
      variable_watch(CMAKE_${_wheelset_language}_FLAGS${_wheelset_type} _wheelset_mend_msvc_flags)
    endforeach()
  endforeach()
endif()

# Of clang-cl, CMake asks for a dependency file in a way that caches do not know, and so cannot restore.
foreach(_wheelset_language C CXX)
  if(CMAKE_DEPFILE_FLAGS_${_wheelset_language} MATCHES "^-clang:" AND CMAKE_${_wheelset_language}_COMPILER_LAUNCHER)
    set(CMAKE_DEPFILE_FLAGS_${_wheelset_language} /showIncludes)
    set(CMAKE_${_wheelset_language}_DEPFILE_FORMAT msvc)
  endif()
endforeach()

function(_wheelset_msvc_compile target)
  get_property(launchers GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
  foreach(language C CXX CUDA)
    get_property(launcher TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
    list(APPEND launchers ${launcher})
  endforeach()
  _wheelset_embeds_debug_info(embeds "${launchers}")
  if(NOT embeds)
    return()
  endif()

  get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  string(REGEX REPLACE "(^|[;: =])([-/])Z[iI]($|[;> ])" "\\1\\2Z7\\3" options "${options}")
  if(WHEELSET_DEBUG_SYMBOLS)
    list(APPEND options "$<$<COMPILE_LANGUAGE:C,CXX>:/Z7>" "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=/Z7>")
  endif()
  set_property(TARGET ${target} PROPERTY COMPILE_OPTIONS "${options}")

  # It counts only under CMP0141.
  get_property(is_chosen TARGET ${target} PROPERTY MSVC_DEBUG_INFORMATION_FORMAT SET)
  get_property(format TARGET ${target} PROPERTY MSVC_DEBUG_INFORMATION_FORMAT)
  if(NOT is_chosen)
    set(format "$<$<CONFIG:Debug,RelWithDebInfo>:Embedded>")
  endif()
  string(REGEX REPLACE "ProgramDatabase|EditAndContinue" Embedded format "${format}")
  set_property(TARGET ${target} PROPERTY MSVC_DEBUG_INFORMATION_FORMAT "${format}")
endfunction()

# The .pdb file lies beside the binary, which records its absolute path. The other build types have one anyway.
function(_wheelset_msvc_link target)
  # In place of the date, it writes a hash.
  set(flags /Brepro)
  if(WHEELSET_DEBUG_SYMBOLS OR WHEELSET_DEBUG_FILES)
    # /DEBUG turns off the two optimisations that a release has by default.
    list(APPEND flags /DEBUG /OPT:REF /OPT:ICF)
  endif()
  get_property(options TARGET ${target} PROPERTY LINK_OPTIONS)
  list(TRANSFORM flags REPLACE ".+" "$<$<NOT:$<CONFIG:Debug,RelWithDebInfo>>:$<HOST_LINK:\\0>>")
  set_property(TARGET ${target} PROPERTY LINK_OPTIONS ${flags} "${options}")
endfunction()

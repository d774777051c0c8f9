# The steps of one library: compile, host, link, bundle, embed, and the listings.
#
# These functions run in the steps' own directory and see the variables of fatlink_add_library.

function(_fatlink_add_steps)
  set(out "${folder}${per_config}")
  set_target_properties(${name} PROPERTIES _FATLINK_LANGUAGE ${plan_language}
    _FATLINK_FOLDER "${folder}" _FATLINK_ARCHS "${plan_archs}" _FATLINK_NAMES "${plan_arch_names}")
  set_property(TARGET ${name} PROPERTY _FATLINK_SOURCES ${host_sources} ${device_sources})
  if(arg_MANIFEST)
    set_property(TARGET ${name} PROPERTY _FATLINK_LISTED ${plan_listed_sources})
  endif()
  _fatlink_add_job_pool()
  _fatlink_add_compiles()

  set(images "")
  foreach(arch arch_name IN ZIP_LISTS plan_archs plan_arch_names)
    _fatlink_add_link()
    list(APPEND images "${out}/${arch_name}.elf")
  endforeach()
  _fatlink_add_embed()
  _fatlink_add_listings()
  _fatlink_describe_for_report()
endfunction()

# Ninja follows files from one target to the next. An order among targets would only hold up steps
# that do not read them.
function(_fatlink_order_for_make target)
  if(NOT CMAKE_GENERATOR MATCHES "Ninja")
    add_dependencies(${target} ${ARGN})
  endif()
endfunction()

# Writes lines of `<key> <value>` for the driver. Takes pairs of a key and a variable's name.
function(_fatlink_write_lines file)
  set(text "")
  while(ARGN)
    list(POP_FRONT ARGN key variable)
    string(APPEND text "${key} $<JOIN:${${variable}},\n${key} >\n")
  endwhile()
  file(GENERATE OUTPUT "${file}" CONTENT "${text}" TARGET ${name})
endfunction()

# Sets `result` to an expression for a property of the library, with its own expressions evaluated.
# That keeps commas and brackets in the value from being taken for syntax.
function(_fatlink_expression_for result property)
  string(MAKE_C_IDENTIFIER "${property}" property)
  if(ARGC GREATER 2)
    set_property(TARGET ${name} PROPERTY ${property} "${ARGV2}")
  endif()
  set(${result} "$<TARGET_GENEX_EVAL:${name},$<TARGET_PROPERTY:${name},${property}>>" PARENT_SCOPE)
endfunction()

function(_fatlink_add_job_pool)
  file(REMOVE "${folder}/slots/count")
  if(arg_MAX_JOBS AND NOT CMAKE_GENERATOR MATCHES "Ninja")
    file(WRITE "${folder}/slots/count" ${arg_MAX_JOBS})
  elseif(arg_MAX_JOBS)
    get_property(pools GLOBAL PROPERTY JOB_POOLS)
    _fatlink_first_set(pools pools CMAKE_JOB_POOLS)
    string(MAKE_C_IDENTIFIER "fatlink_${name}" pool)
    set_property(GLOBAL PROPERTY JOB_POOLS ${pools} ${pool}=${arg_MAX_JOBS})
    set_property(TARGET ${name} PROPERTY JOB_POOL_COMPILE ${pool})
  endif()
endfunction()

function(_fatlink_add_compiles)
  _fatlink_standard_flag(standard)
  set_source_files_properties(${plan_device_sources} PROPERTIES LANGUAGE FATLINK)
  foreach(arch_name options IN ZIP_LISTS plan_arch_names plan_compile_options)
    _fatlink_add_compile_target(${arch_name} "${options}" "${plan_device_sources}")
  endforeach()

  _fatlink_host_flags(host_flags)
  _fatlink_add_compile_target(host "${plan_host_options};${host_flags}" "${plan_host_sources}")

  file(CONFIGURE OUTPUT "${folder}/target.flags" CONTENT "")
  set_source_files_properties("${folder}/target.flags" PROPERTIES LANGUAGE FATLINK)
  _fatlink_add_compile_target(flags "${plan_flags_options}" "${folder}/target.flags")
  set_property(TARGET ${name}.flags PROPERTY EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# Whatever the library has or inherits, now or later, reaches these compiles.
function(_fatlink_add_compile_target part options sources)
  set(target ${name}.${part})
  add_library(${target} OBJECT)
  set_property(TARGET ${target} PROPERTY SOURCES "${sources}")
  set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
  set_property(TARGET ${target} PROPERTY LINK_LIBRARIES "")
  foreach(property COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${target} PROPERTY ${property} "$<TARGET_PROPERTY:${name},${property}>")
  endforeach()
  list(JOIN plan_editor_flags "\" \"" editor)
  set_property(TARGET ${target} PROPERTY COMPILE_OPTIONS "SHELL:\"${editor}\"" "${standard}"
    "${options}" "$<TARGET_PROPERTY:${name},COMPILE_OPTIONS>")
  add_dependencies(${target} ${name}.inputs)
  set_property(TARGET ${name} APPEND PROPERTY _FATLINK_COMPILE_TARGETS ${target})
endfunction()

# Sets `result` to an expression for the vendor's form of a property, or else for C++'s.
function(_fatlink_language_property result suffix)
  set(own "$<TARGET_PROPERTY:${name},${plan_language}_${suffix}>")
  set(${result} "$<IF:$<STREQUAL:${own},>,$<TARGET_PROPERTY:${name},CXX_${suffix}>,${own}>"
    PARENT_SCOPE)
endfunction()

# Both vendors' headers need C++17, which is their compilers' default.
function(_fatlink_standard_flag result)
  _fatlink_language_property(asked STANDARD)
  _fatlink_language_property(extensions EXTENSIONS)
  string(TOLOWER ${plan_language} language)
  _fatlink_expression_for(features _FATLINK_FEATURES)
  set(own "$<BOOL:$<TARGET_PROPERTY:${name},${plan_language}_STANDARD>>")
  set(flag "")
  foreach(year 17 20 23 26)
    set(wanted "$<OR:$<STREQUAL:${asked},${year}>,$<IN_LIST:${language}_std_${year},${features}>,\
$<AND:$<NOT:${own}>,$<IN_LIST:cxx_std_${year},${features}>>>")
    set(flag "$<IF:${wanted},-std=$<IF:$<BOOL:${extensions}>,gnu,c>++${year},${flag}>")
  endforeach()
  set(${result} "${flag}" PARENT_SCOPE)
endfunction()

function(_fatlink_host_flags result)
  _fatlink_language_property(visibility VISIBILITY_PRESET)
  set(${result} -fPIC "$<$<BOOL:${visibility}>:-fvisibility=${visibility}>"
    "$<$<BOOL:$<TARGET_PROPERTY:${name},VISIBILITY_INLINES_HIDDEN>>:-fvisibility-inlines-hidden>"
    PARENT_SCOPE)
endfunction()

# Sets `result` to the files of DEVICE_LIBRARIES for `arch`.
function(_fatlink_device_libraries result)
  string(REGEX REPLACE "[:+].*" "" processor "${arch}")
  set(files "")
  foreach(library IN LISTS arg_DEVICE_LIBRARIES)
    if(TARGET "${library}")
      list(APPEND files "$<TARGET_FILE:${library}>")
      continue()
    endif()
    cmake_path(ABSOLUTE_PATH library BASE_DIRECTORY "${source_dir}" NORMALIZE)
    set(found "")
    foreach(spelling "${processor}" "${arch}")
      string(REPLACE "{arch}" "${spelling}" file "${library}")
      get_source_file_property(generated "${file}" DIRECTORY "${binary_dir}" GENERATED)
      if(generated OR EXISTS "${file}" OR file STREQUAL library)
        set(found "${file}")
      endif()
      if(generated)
        set_property(TARGET ${name}.inputs APPEND PROPERTY SOURCES "${file}")
      endif()
    endforeach()
    if(NOT found)
      message(STATUS "fatlink: ${name}: ${arch} is linked without ${library}, which it lacks")
    endif()
    list(APPEND files ${found})
  endforeach()
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

# The stamp lets an image that has not changed keep its time, so that nothing after it runs.
function(_fatlink_add_link)
  _fatlink_device_libraries(own_libraries)
  set_property(TARGET ${name} PROPERTY _FATLINK_LIBRARIES_${arch_name} "${own_libraries}")
  _fatlink_expression_for(libraries _FATLINK_ALL_LIBRARIES_${arch_name} "${own_libraries}")
  _fatlink_expression_for(used _FATLINK_USED_${arch_name})
  _fatlink_expression_for(options _FATLINK_LINK_OPTIONS "${arg_DEVICE_LINK_OPTIONS}")
  set(objects "$<TARGET_OBJECTS:${name}.${arch_name}>")
  set(flags "$<TARGET_OBJECTS:${name}.flags>")
  set(base "${out}/${arch_name}")
  _fatlink_write_lines("${base}.inputs"
    object objects used used library libraries option options flags flags)
  add_custom_command(OUTPUT "${base}.stamp" BYPRODUCTS "${base}.elf"
    COMMAND "${CMAKE_FATLINK_COMPILER}" cmake-step --step=link "${plan_link_options}"
      "--arch=${arch}" "--inputs=${base}.inputs" --keep-unchanged -o "${base}.elf"
    COMMAND "${CMAKE_COMMAND}" -E touch "${base}.stamp"
    DEPENDS "${CMAKE_FATLINK_COMPILER}" "${plan_link_options}" "${base}.inputs"
      "${objects}" "${used}" "${libraries}" "${flags}"
    WORKING_DIRECTORY "${CMAKE_BINARY_DIR}"
    COMMENT "Linking device code of ${name} for ${arch}" VERBATIM)
  add_custom_target(${name}.${arch_name}.link DEPENDS "${base}.stamp")
  _fatlink_order_for_make(${name}.${arch_name}.link ${name}.${arch_name} ${name}.flags)
endfunction()

function(_fatlink_add_embed)
  set(compress "")
  if(arg_COMPRESS)
    set(compress --compress)
  endif()
  set(fat_binary "${out}/${name}.fatbin")
  add_custom_command(OUTPUT "${fat_binary}"
    COMMAND "${CMAKE_FATLINK_COMPILER}" bundle "${plan_session_options}" ${compress} ${images}
      -o "${fat_binary}"
    DEPENDS "${CMAKE_FATLINK_COMPILER}" "${plan_session_options}" ${images}
    COMMENT "Bundling device code of ${name}" VERBATIM)

  set(libraries "")
  foreach(arch_name IN LISTS plan_arch_names)
    _fatlink_expression_for(of_arch _FATLINK_ALL_LIBRARIES_${arch_name})
    list(APPEND libraries "${of_arch}")
  endforeach()
  set(libraries "$<REMOVE_DUPLICATES:${libraries}>")
  _fatlink_expression_for(objects _FATLINK_HOST_OBJECTS)
  _fatlink_write_lines("${out}/embed.inputs" object objects library libraries)
  add_custom_command(OUTPUT "${object}"
    COMMAND "${CMAKE_FATLINK_COMPILER}" cmake-step --step=embed "${plan_session_options}"
      "${fat_binary}" "--inputs=${out}/embed.inputs" -o "${object}"
    DEPENDS "${fat_binary}" "${out}/embed.inputs" "${objects}" "${libraries}"
    COMMENT "Embedding device code in ${name}" VERBATIM)

  add_custom_target(${name}.embed DEPENDS "${object}")
  list(TRANSFORM plan_arch_names REPLACE ".+" "${name}.\\0.link" OUTPUT_VARIABLE links)
  _fatlink_order_for_make(${name}.embed ${links} ${name}.host)
  _fatlink_order_for_make(${name} ${name}.embed)
  set_property(TARGET ${name} PROPERTY FATLINK_FAT_BINARY "${fat_binary}")
endfunction()

function(_fatlink_add_listings)
  set(flags "$<TARGET_OBJECTS:${name}.flags>")
  _fatlink_expression_for(sources _FATLINK_SOURCES)
  _fatlink_expression_for(options _FATLINK_OPTIONS_FILES "${plan_compile_options}")
  _fatlink_expression_for(manifest _FATLINK_MANIFEST "${manifest}")
  _fatlink_expression_for(manifest_source_dir _FATLINK_SOURCE_DIR "${manifest_source_dir}")
  _fatlink_write_lines("${out}/listings.inputs" name name source sources flags flags
    arch plan_arch_names options options manifest manifest source-dir manifest_source_dir)
  list(TRANSFORM arg_MAX_JOBS PREPEND -j)
  foreach(kind ir asm)
    add_custom_target(${name}_device_${kind}
      COMMAND "${CMAKE_FATLINK_COMPILER}" cmake-listings --emit=${kind} ${arg_MAX_JOBS}
        --extension=${plan_${kind}_extension} "--inputs=${out}/listings.inputs"
        "--work-dir=${folder}/work" -o "${CMAKE_BINARY_DIR}/device_${kind}${per_config}/${name}"
      WORKING_DIRECTORY "${CMAKE_BINARY_DIR}" COMMENT "Writing device_${kind} of ${name}"
      USES_TERMINAL VERBATIM)
    add_dependencies(${name}_device_${kind} ${name}.flags)
  endforeach()
endfunction()

function(_fatlink_describe_for_report)
  set(words "${out}/${name}.fatbin" "--work-dir=${folder}/work")
  if(arg_SPEC)
    list(APPEND words "--specialisations=${folder}/generated/specialisations.json")
  endif()
  set_property(TARGET ${name} PROPERTY _FATLINK_REPORT "${words}")
  _fatlink_report_in(${name}_device_report "${name}")
endfunction()

# Adds the library to the page that the target writes.
function(_fatlink_report_in target title)
  if(NOT TARGET ${target})
    get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
    add_custom_target(${target}
      COMMAND "${CMAKE_FATLINK_COMPILER}" report "--title=${title}"
        "$<GENEX_EVAL:$<TARGET_PROPERTY:${target},_FATLINK_REPORT>>"
        -o "${CMAKE_BINARY_DIR}/${target}$<$<BOOL:${multi_config}>:-$<CONFIG>>.html"
      COMMENT "Writing ${target}" COMMAND_EXPAND_LISTS VERBATIM)
  endif()
  get_property(words TARGET ${name} PROPERTY _FATLINK_REPORT)
  set_property(TARGET ${target} APPEND PROPERTY _FATLINK_REPORT "${words}")
  add_dependencies(${target} ${name}.embed)
endfunction()

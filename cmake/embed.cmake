# Writes OUTPUT, a C++ file that holds every file under DIRECTORY. See src/base/embedded.h.
file(GLOB_RECURSE names RELATIVE "${DIRECTORY}" "${DIRECTORY}/*")
list(FILTER names EXCLUDE REGEX "(^|/)(\\.|__pycache__)")
set(items "")
foreach(name IN LISTS names)
  file(READ "${DIRECTORY}/${name}" text)
  string(APPEND items "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"

const std::map<std::string_view, std::string_view>& cudaimg::embedded_files() {
  static const std::map<std::string_view, std::string_view> files = {
${items}  };
  return files;
}
")

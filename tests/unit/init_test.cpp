#include "init/init.h"

#include "init/shell.h"
#include "spec/variants.h"
#include "support.h"

namespace cudaimg {
namespace {

/// What `load_spec` makes of the spec for a file in `directory`.
Spec translated(const TempPath& directory, const std::string& name, const std::string& content) {
  write_file(directory / name, content);
  write_file(directory / "app.yaml", translate(directory / name, directory.path()).spec);
  INFO(read_file(directory / "app.yaml"));
  CHECK(failure_of([&] { load_spec(directory / "app.yaml"); }) == "");
  return load_spec(directory / "app.yaml");
}

TEST_CASE("words are expanded as a shell expands them") {
  const Environment variables = {{"V", "12.4.1"}, {"LIST", "a  b"}, {"EMPTY", ""}};
  const std::vector<std::pair<const char*, Strings>> rows = {
      {R"($V "$LIST" $LIST '$V' \$V "")", {"12.4.1", "a  b", "a", "b", "$V", "$V", ""}},
      {"${EMPTY:-x} ${EMPTY-x}y ${NONE:-${V}} ${V:+set}", {"x", "y", "12.4.1", "set"}},
      {"${V%.*} ${V%%.*} ${V#*.} ${V##*.}", {"12.4", "12", "4.1", "1"}},
      {"${V/./-} ${V//./}", {"12-4.1", "1241"}},
      {"a-$(b $(c)) d", {"a-$(b $(c))", "d"}},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    CHECK(read_words(row.first, variables, Splitting::shell).words == row.second);
  }
}

TEST_CASE("a script is cut only between whole commands") {
  const std::vector<std::pair<const char*, Strings>> rows = {
      {"a  && b; c\nd # e; f", {"a", "b", "c", "d"}},
      {"a '&&  ;' \";\" && b || c |\n d", {"a '&&  ;' \";\"", "b || c |\n d"}},
      {"if a; then b && c; fi && echo if; d", {"if a; then b && c; fi", "echo if", "d"}},
      {"(a; b) && { c; }; e $(f; g)", {"(a; b)", "{ c; }", "e $(f; g)"}},
      {"case a in b) c;; esac; d", {"case a in b) c;; esac", "d"}},
      {"[ -f a ] && b; c", {"[ -f a ] && b", "c"}},
      {"find -exec a \\; && b <<< c", {"find -exec a \\;", "b <<< c"}},
      {"a && cat <<E\nb; c\nE", {"a && cat <<E\nb; c\nE"}},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    Strings texts;
    for (const ShellCommand& command : split_commands(row.first)) texts.push_back(command.text);
    CHECK(texts == row.second);
  }
}

TEST_CASE("a user's text reaches the loaded spec unchanged") {
  const TempPath directory = temporary_directory();
  for (const std::string text :
       {"null", "~",  "3.10", "a: b", "a #b", "- a", "-",   "?",   "a?b", "[a, b]", "{a}", "*a",
        "&a",   "!a", "|",    "%a",   "@a",   "a:",  "---", "...", " a ", "",       "é ✓", "<<"}) {
    CAPTURE(text);
    const std::string quoted = '"' + text + '"';
    const Spec spec =
        translated(directory, "Dockerfile",
                   replace_all("FROM nvidia/cuda:12.8.1-base-ubuntu24.04\nENV A=@\nLABEL a=@\n"
                               "CMD [@, @]\nRUN echo @\nCOPY <<'E' /a\n@\n\n\t@\nE\n",
                               "@", quoted));
    CHECK(spec.env == Variables{{"A", text}});
    CHECK(spec.labels.at("a") == text);
    CHECK(spec.cmd == Strings{text, text});
    REQUIRE(spec.run.size() == 2);
    CHECK(spec.run[0].command.value == "echo " + quoted);
    check_contains(spec.run[1].command.value, replace_all("<<'E'\n@\n\n\t@\nE", "@", quoted));
  }
}

TEST_CASE("whatever a Dockerfile holds, its spec loads") {
  const TempPath directory = temporary_directory();
  write_file(directory / "a: [b]?", "");
  for (const char* lines : {
           "FROM nvidia/cuda",
           "FROM nvidia/cuda:9.0-cudnn7-devel-centos7",
           "FROM nvidia/cuda:13.0.0-cudnn8-devel-ubi9\nENV TORCH_CUDA_ARCH_LIST='3.5 6.0 8.7 All'",
           "FROM nvidia/cuda:12.7.0-cudnn-base\nRUN pip install 'torch==99.1+cu199' ==1 -i x -f y",
           "FROM nvidia/cuda:10-cudnn9-devel\nRUN conda install cudnn cuda=1 pytorch=1.2 'a 1|2 b'",
           "RUN conda run\nRUN conda run -n\nRUN conda env\nRUN conda install .a a::b ::c -c",
           "FROM scratch",
           "FROM Not/An:Image:",
           "ENV\nENV =\nENV <<=a\nENV \"a b\"=c\nLABEL =a\nLABEL",
           "ARG\nARG =\nUSER\nUSER a b\nWORKDIR",
           "RUN\nRUN []\nRUN ''\nRUN \"\nRUN ${\nRUN $(\nRUN \\\n",
           "RUN apt-get install 'a b' c* d/e -o\nRUN pip install -r\nRUN pip install -e '' '' -r .",
           "RUN conda install '' = a=b=c=d\nRUN python -m\nRUN uv\nRUN sudo\nRUN cd",
           "COPY\nCOPY a\nCOPY * /\nCOPY --chown=a:b:c --chmod=u+x ../../* b\nADD --checksum=a . .",
           "RUN --mount=type=secret --mount= a\nRUN --mount=type=secret,id=a-b b",
           "RUN a\nFROM ubuntu\nCOPY --from=0 /a /b\nCOPY --from=0 /a/ /c\nCOPY --from=0 . /",
           "RUN a\nFROM ubuntu\nCOPY --from=0 /d* /e/\nCOPY --from=7 a b",
           "CMD\nENTRYPOINT []\nCMD [\"\\u0000\"]\nSHELL\nRUN [\"a\\nb\\u001b\"]",
       }) {
    CAPTURE(lines);
    translated(directory, "Dockerfile",
               "FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\n" + std::string(lines));
  }
}

}  // namespace
}  // namespace cudaimg

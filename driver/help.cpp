#include "help.h"

#include "support/argv.h"
#include "support/error.h"
#include "support/installation.h"

namespace fatlink {
namespace {

// The first arguments that are not the name of a command.
const Options& ownOptions() {
  static const Options options{
      {"--beside", "CACHE", "before COMPILER: leave plain C and C++ to ccache or sccache"},
      {"--bin-dir", "", "print a directory for the PATH, with links named after compilers"},
      {"--cmake-dir", "", "print the directory of the CMake package and of launcher.cmake"},
      {"--man-page", "", "print the manual page"},
      {"--bash-completion", "", "print the script with which bash completes fatlink's arguments"},
      {"--version", "", "print the version"},
      {"--help", "", "list the commands; after a command, list its options"}};
  return options;
}

std::vector<DriverCommand> listedCommands() {
  std::vector<DriverCommand> commands = allCommands();
  std::erase_if(commands, [](const DriverCommand& command) { return command.summary.empty(); });
  return commands;
}

Options listed(Options options) {
  std::erase_if(options, [](const Option& option) { return option.help.empty(); });
  return options;
}

bool joinsValue(const Option& option) {
  return !option.value.empty() && option.name.starts_with("--") && option.name != "--beside";
}

std::string spelling(const Option& option) {
  if (option.value.empty()) return std::string(option.name);
  return format("{}{}{}", option.name, joinsValue(option) ? '=' : ' ', option.value);
}

std::string optionLines(const Options& options) {
  std::string text;
  for (const Option& option : listed(options))
    text += format("  {:<25}  {}\n", spelling(option), option.help);
  return text;
}

std::string roff(std::string_view text) {
  return "\\&" + replaceAll(replaceAll(text, "\\", "\\e"), "-", "\\-");
}

std::string roffOptions(const Options& options) {
  std::string text;
  for (const Option& option : listed(options))
    text += format(".TP\n.B {}\n{}\n", roff(spelling(option)), roff(option.help));
  return text;
}

std::string wordsToComplete(const Options& options) {
  Strings words;
  for (const Option& option : listed(options))
    words.push_back(format("{}{}", option.name, joinsValue(option) ? "=" : ""));
  return join(words, " ");
}

constexpr const char* kOtherFlags =
    "Any other flag has its effect on the compiler, or is named in a message.\n";

constexpr const char* kManPage = R"(.TH FATLINK 1 "" "fatlink {}"
.nh
.ad l
.SH NAME
fatlink \- build and rebuild HIP and CUDA code faster
.SH SYNOPSIS
.B fatlink
.I COMPILER ARGS...
.br
.B fatlink
.I COMMAND
[options] [@file]
.SH DESCRIPTION
In front of amdclang++, hipcc, clang++ or nvcc, fatlink gives the compiler's own
result, and compiles only what its cache lacks.
With the command
.BR build ,
it compiles and links a whole library of GPU code into one host object.
The command
.B verify
compares either result with that of the compiler alone.
.SH OPTIONS
{}.SH COMMANDS
{}.SH ENVIRONMENT
With FATLINK_DISABLE=1, fatlink only runs the compiler.
With FATLINK_LOG=1, it says what became of each command.
The manual lists all variables in
.IR variables.md .
.SH SEE ALSO
The manual is installed in
.IR share/doc/fatlink/docs .
Start with
.IR existing\-build.md .
)";

// Where nothing is offered, bash completes the name of a file.
constexpr const char* kCompletion = R"(# shellcheck shell=bash
_fatlink() {{
  local word=$2 words
  if ((COMP_CWORD == 1)); then
    words='{} amdclang++ hipcc clang++ nvcc'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  [[ ${{COMPREPLY[*]}} != *= ]] || compopt -o nospace
}}
complete -o default -F _fatlink fatlink
)";

}  // namespace

std::string overview() {
  std::string text =
      "usage: fatlink COMPILER ARGS...    in front of amdclang++, hipcc, clang++ or nvcc\n"
      "       fatlink COMMAND [options] [@file]\n\n";
  for (const DriverCommand& command : listedCommands())
    text += format("  {:<10}{}\n", command.name, command.summary);
  return text + "\n" + optionLines(ownOptions());
}

std::string helpFor(const DriverCommand& command) {
  return format("usage: fatlink {} {}\n\n{}", command.name, command.usage,
                optionLines(command.options)) +
         (command.otherFlags == OtherFlags::GoToCompiler ? format("\n{}", kOtherFlags) : "");
}

std::string manPage() {
  std::string commands;
  for (const DriverCommand& command : listedCommands()) {
    commands += format(".SS {0}\n.B fatlink {0}\n{1}\n.PP\nUse it to {2}.\n", command.name,
                       roff(command.usage), roff(command.summary));
    if (command.otherFlags == OtherFlags::GoToCompiler) commands += kOtherFlags;
    commands += roffOptions(command.options);
  }
  return format(kManPage, version(), roffOptions(ownOptions()), commands);
}

std::string bashCompletion() {
  std::string names;
  std::string cases;
  for (const DriverCommand& command : listedCommands()) {
    names += format("{} ", command.name);
    cases +=
        format("      {}) words='{} --help' ;;\n", command.name, wordsToComplete(command.options));
  }
  return format(kCompletion, names + wordsToComplete(ownOptions()), cases);
}

}  // namespace fatlink

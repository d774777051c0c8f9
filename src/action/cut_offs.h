// Every cut-off, with the reason why it is sound.
//
// A cut-off is a digest that stands for the inputs of an action. It is cheaper to get than they
// are, or changes less often. Two actions that are equal in all else, and in this digest, must have
// the same result.
#pragma once

#include <cstdint>

namespace fatlink {

enum class CutOff : uint8_t {
  None,

  // A question to a compiler's driver, with no digest. The toolchain's fingerprint is made from the
  // driver's own answer, and so covers its program, its configuration and its environment.
  Probe,

  // A step that finds out what it reads as it runs: a guard's verdict, or a precompiled header. The
  // digest is of its own text. The entry lists each file that the step read and each place where it
  // looked, and counts only while they are all unchanged (store/inputs.h).
  FilesRead,

  // A module's IR as the front end leaves it, for the optimiser and the code generator. These read
  // nothing else if all of their flags are known (core/pure_jobs.h) and no assembly includes a
  // file. The front end itself always runs, and prints its own messages.
  ModuleIr,

  // The same, for the object that is merged from the module's pieces. The IR decides the pieces, so
  // this only spares the time to name them.
  MergedModuleIr,

  // A piece's IR, before its bitcode is written. The digest is taken from the very module that
  // would be written, and leaves out only what no pass reads.
  PieceIr,

  // The modules of one partition of a link, and what it takes of each. They decide the module that
  // the plugin puts together, so an unchanged partition is not even read.
  Partition,

  // A module's bitcode, for the list of its symbols. One process lists those of many modules.
  Bitcode,

  // The IR for link-time optimisation that a front end writes in a run of its own, for the code
  // that its optimiser makes. The optimiser reads only that IR. Code that holds the name of a local
  // variable is never stored under it, because that run numbers them in another way.
  FrontEndIr,

  // The room that the time and the size of each file take in line information. An assembler records
  // those two, and reads nothing else of the files. They are put into its result afterwards.
  FileTimes,

  // Preprocessed host code, for the source and its headers. The command is what the host compiler's
  // driver says that it would run, all of whose flags are known, and no assembly includes a file.
  HostCode,

  // The same with lines that are numbered by their text. It holds only for GCC without debug
  // information, for code that never reads its own position, and for a result without messages.
  HostCodeAnyLines,

  // The preprocessed outline of host code (nvidia/compile/step.h), for one of the two digests
  // above. It has all that the code includes, and a hash of the rest. Every macro of the command
  // counts.
  HostOutline,

  // A whole compile's footprint (store/footprint.h), for its sources and headers. The command is
  // the user's, less what only names a file or a directory. It holds only if every step of the
  // compile could be stored, so that none reads a file past the preprocessor.
  //
  // It also stands for one that differs only in the project's files, if both have the same digest
  // of the code that the source reaches (compile/skip.h).
  Footprint,

  // Each half's declarations up to some point, and those that it has lost, for the fact that those
  // which a source does not reach are well-formed and quiet. A front end reads in order, so what
  // follows cannot change that.
  Voucher,
};

}  // namespace fatlink

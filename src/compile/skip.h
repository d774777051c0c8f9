// A source is *skipped* if its files have changed since a stored compile, but not the code that it
// reaches (code/reach.cpp). Only its preprocessor then runs.
//
// The declarations that it does not reach may still be ill-formed, or warn. So any change to those
// needs a *voucher*: a real compile of any source that has the same flags, has the same
// declarations up to the last new one, and has lost the same ones. That compile must itself have
// made what it would have been given, to the byte, which also guards against a declaration that was
// misread.
#pragma once

#include "compile/compile.h"
#include "store/places.h"

namespace fatlink {

class Skip {
 public:
  // `flags` is the compile's action without what tells one source from another. Null if the text
  // has something that is not understood.
  static std::unique_ptr<Skip> of(const Session& session, const Places& places, Action flags,
                                  const Preprocessed& preprocessed);

  const std::string& digest() const { return digest_; }
  const std::set<std::string>& projectFiles() const { return projectFiles_; }
  bool recordsPositions() const { return recordsPositions_; }

  // What a later compile needs to know of this one.
  std::string record() const;

  // Takes the record and the results of a compile with the same digest, since which these files
  // have changed. Returns whether they can stand for this compile, and if so brings the output up
  // to date.
  bool adopt(std::string_view record, const Strings& changed, std::string& output,
             const std::string& messages);

  // After a real compile that has succeeded.
  void vouchIfAlike(const std::string& output, const std::string& messages);

 private:
  Skip(const Session& session, const Places& places, Action flags)
      : session_(session), places_(places), voucher_(std::move(flags)) {}

  bool updateChecksums(const Strings& recorded, const Strings& changed, std::string& output) const;
  bool isVouchedFor(std::string_view knownHashes);

  const Session& session_;
  const Places& places_;
  Action voucher_;
  std::vector<ReachedCode> halves_;
  std::string digest_;
  std::set<std::string> projectFiles_;
  bool recordsPositions_ = false;
  std::function<void(std::string&)> reseal_;

  std::string expected_;  // A digest of the results, if this compile is to be the voucher.
  std::unique_ptr<FileLock> turn_;
};

}  // namespace fatlink

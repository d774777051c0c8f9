// The steps of an NVIDIA build. vendor.h states their contracts.
#pragma once

#include "vendor/vendor.h"

namespace fatlink::nvidia {

Compiled splitCompile(const Session&, const CompileRequest&);
Compiled compileCommand(const Session&, const CompileRequest&);
Answer askBehindWrapper(const Session&, const CompileRequest&);
Depfile depfileOf(const CompileRequest&, const Flags&, const Strings& files);
std::string withOwnId(const CompileRequest&, std::string output, const std::string& sharedId);
Compiled compileObject(const Session&, const CompileRequest&);
// Writes the listing of a cubin to the request's output.
void disassemble(const Session&, const std::string& cubin, const CompileRequest&);
void link(const Session&, const LinkJob&);
void bundle(const Session&, const BundleJob&);
Strings embed(const Session&, const EmbedJob&);

ArchMatch matchArch(const Strings& typed, const std::string& libraryArch);
RelocatableCode relocatableCodeIn(const HostObject&);

const Vendor& vendor();

}  // namespace fatlink::nvidia

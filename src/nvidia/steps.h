// The steps of an NVIDIA build, each in a file of its name. vendor.h states their contracts.
#pragma once

#include "core/vendor.h"

namespace fatlink::nvidia {

Strings compile(const Session&, const CompileJob&);
Strings host(const Session&, const HostJob&);
Strings compileObject(const Session&, const ObjectJob&);
Outcome stockCompile(const Session&, const StockJob&);
void link(const Session&, const LinkJob&);
void bundle(const Session&, const BundleJob&);
Strings embed(const Session&, const EmbedJob&);

ArchMatch matchArch(const Strings& typed, const std::string& libraryArch);
RelocatableCode relocatableCodeIn(const HostObject&);

const Vendor& vendor();

}  // namespace fatlink::nvidia

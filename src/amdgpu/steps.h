// The steps of an AMD build, each in a file of its name. vendor.h states their contracts.
#pragma once

#include "core/vendor.h"

namespace fatlink::amdgpu {

Strings compile(const Session&, const CompileJob&);
Strings host(const Session&, const HostJob&);
Outcome stockCompile(const Session&, const StockJob&);
Strings compileObject(const Session&, const ObjectJob&);
void link(const Session&, const LinkJob&);
void bundle(const Session&, const BundleJob&);
Strings embed(const Session&, const EmbedJob&);

bool isGpuSource(const std::string& compiler, const Flags&, size_t input);
RelocatableCode relocatableCodeIn(const HostObject&);
Strings deviceLinkersOf(const std::vector<Strings>& jobs);
std::optional<LinkJob> readDeviceLink(const Strings& arguments, const std::string& scratch);

const Vendor& vendor();

}  // namespace fatlink::amdgpu

// The steps of an AMD build. vendor.h states their contracts.
#pragma once

#include "vendor/vendor.h"

namespace fatlink::amdgpu {

Compiled splitCompile(const Session&, const CompileRequest&);
Compiled compileCommand(const Session&, const CompileRequest&);
Answer askBehindWrapper(const Session&, const CompileRequest&);
Depfile depfileOf(const CompileRequest&, const Flags&, const Strings& files);
std::string withOwnId(const CompileRequest&, std::string output, const std::string& sharedId);
void link(const Session&, const LinkJob&);
void bundle(const Session&, const BundleJob&);
Strings embed(const Session&, const EmbedJob&);

bool isGpuSource(const std::string& compiler, const Flags&, size_t input);
RelocatableCode relocatableCodeIn(const HostObject&);
Strings deviceLinkersOf(const std::vector<Strings>& jobs);
std::optional<LinkJob> readDeviceLink(const Strings& arguments, const std::string& scratch);

const Vendor& vendor();

}  // namespace fatlink::amdgpu

// Intersects the architectures that a source asks for with those of its library.
#pragma once

#include "plan/batches.h"
#include "vendor/arch_list.h"

namespace fatlink {

// For a stand-alone source, the architectures to compile it for: its own, where they run on the
// library's GPUs. For any other, those of the library whose images it joins. May be empty.
//
// Names of another vendor are skipped. Throws on an unknown name, and if a relocatable source needs
// features that the library's image lacks.
Strings archsOf(const CompileUnit& unit, const ArchList& library, const Session& session);

}  // namespace fatlink

"""A header gains, loses and changes random declarations. A source that is skipped must not differ.

Names come from a small pool, so that declarations use, overload and contradict one another.
"""

import random
import re

import pytest

from shortcuts.skipping import Project
from support import toolchain
from support.seeds import seeds
from verify import verifying

BASE = """
int effect();
struct Late;
struct Range { int* first; int* last; };
struct Object { Object(int); };
constexpr int seed = 3;
static int counter;
__device__ int on_device;
template <class T> __device__ T table[4];
template <class T> struct Traits { static constexpr int value = 1; };
template <class T, int = sizeof(T)> constexpr int complete(T*) { return 1; }
constexpr int complete(void*) { return 0; }
template <class T> struct Probe { static constexpr int value = complete((T*)nullptr); };
template <int N> struct Registered { static int id; };
template <int N> int Registered<N>::id = effect();
template <int N> __global__ void kernel(int* p) { *p = N; }
template <int N> auto deduced() { return (void*)kernel<N>; }
template <class T> int tag(T) { return effect(); }
template <class T> int* begin(T&) { return nullptr; }
template <class T> int* end(T&) { return nullptr; }
[[deprecated]] int old();
int pick(long);
"""

# @ is a new name, $ any name, and # a number.
HARMLESS = """
int @(const char* text, int n);
void @(Range* range, double by);
extern "C" __attribute__((visibility("default"))) long @_in_c(unsigned n);
struct @ { int a[#]; float b = 1.5f; Range* range; };
struct @;
typedef struct { char bytes[#]; } @;
typedef int (*@)(int, Range*);
using @ = unsigned;
template <class T> struct @ { T t; T twice() { return t + t * #; } };
template <class T> T @(T t) { return t * #; }
template <class T> __device__ T @(T t) { return t + [](int i) { return i * #; }(1); }
template <class T> __global__ void @(T* p) { *p = #; }
template <class T> using @ = Traits<T*>;
// A comment, #.
"""
HAZARDS = """
int pick(int);
int pick(double);
int* begin(Range&);
bool operator==(Range, Range);
$ @(int);
void @($* p);
void @(struct $* p);
struct @ { $ member; };
using @ = $;
template <class T> int @() { return sizeof($); }
struct @ { Traits<Late> early; };
struct @ { char bytes[Probe<Late>::value + 1]; };
using @ = decltype(Probe<Late>::value);
template <class T> int @() { return Probe<Late>::value; }
template <class T> int @() { return Registered<#>::id; }
template <class T> void* @() { return (void*)kernel<#>; }
template <class T> void* @() { return deduced<#>(); }
using @ = decltype(deduced<#>());
template <class T> int @() { return counter; }
template <class T> void* @() { return &on_device; }
template <class T> __device__ int @() { return table<int>[0]; }
template <class T> int @() { return old(); }
template <class T> int @(T unused) { int idle; return 1; }
template <class T> static T @(T t) { return t; }
template <class T> int @(T) { return missing; }
inline int @() { return Registered<#>::id; }
Object @(seed);
Object @(seed * seed);
int @(seed);
Object @(Probe<Late>::value < 2 ? seed : complete<int, 4>(nullptr));
template int tag(Range);
static int @(int);
__global__ void @(int*);
struct @ { virtual int f() { return #; } };
struct @ { int f() { return Registered<#>::id; } };
struct @ { int line = __builtin_LINE(); };
struct @ { int n; } @_variable;
enum { @ = # };
void @(Unknown* p);
struct @ { void member; };
namespace space { struct @ { int n; }; }
_Pragma("pack(2)")
"""
USES = """
int use#() { return pick(1); }
int use#(Range r) { int n = 0; for (int i : r) n += i; return n; }
struct Padded# { char c; long n; }; int use#() { return sizeof(Padded#); }
template <> struct Traits<Late> { static constexpr int value = #; };
struct Late { int n; }; int use#() { return Probe<Late>::value; }
enum { kUnnamed# }; int use#() { return tag(kUnnamed#) + tag([] {}); }
int use#() { return counter++; }
int use#() { return __builtin_LINE(); }
const char* use#() { return [] { return __PRETTY_FUNCTION__; }(); }
int use#(int $) { return #; }
__global__ void use#(int* p) { __shared__ int s[8]; s[*p] = on_device; *p = s[#%8]; }
"""
FLAGS = [[], [], ["-Wall", "-Wextra"], ["-O0"], ["-g"], ["-rdc"]]
EDITS = 6


def some(rng, table):
    text = rng.choice(table.strip().splitlines()).replace("#", str(rng.randrange(1, 1000)))
    text = text.replace("@", f"name{rng.randrange(16)}")
    return re.sub(r"\$", lambda _: f"name{rng.randrange(16)}", text)


def flags_for(compiler, flags):
    if flags == ["-rdc"]:
        return [compiler.rdc]
    return [f"-Xcompiler={f}" if f.startswith("-W") and not compiler.is_amd else f for f in flags]


def source(rng, name):
    uses = {text[:20]: text for text in (some(rng, USES) for _ in range(3))}
    lines = sorted(uses.values(), key=lambda text: "Traits" not in text)
    return "\n".join([*lines, f"__global__ void {name}(int* p) {{ *p = 1; }}", ""])


def edited(rng, lines):
    lines = list(lines)
    if lines and rng.random() < 0.45:
        del lines[rng.randrange(len(lines))]
        if rng.random() < 0.6:
            return lines
    lines.insert(rng.randint(0, len(lines)), some(rng, rng.choice([HARMLESS, HAZARDS])))
    return lines


def edit_at_random(ws, compiler, rng):
    flags = flags_for(compiler, rng.choice(FLAGS))
    project = Project(ws, compiler, source(rng, "first"), source(rng, "second"), flags)
    lines = []
    project.build(BASE)
    assert project.build(BASE + "// A comment.\n") != ["failed", "failed"]
    for _ in range(EDITS):
        attempt = edited(rng, lines)
        outcomes = project.build(BASE + "".join(f"{line}\n" for line in attempt))
        print(outcomes, sorted(set(attempt) ^ set(lines)))
        if "failed" not in outcomes:
            lines = attempt


@pytest.mark.parametrize("seed", seeds(2, 300))
def test_amd(ws, seed):
    rng = random.Random(seed)
    edit_at_random(ws, verifying.clang(toolchain.hipcxx(rng.choice(toolchain.hip_versions()))), rng)


@pytest.mark.parametrize("seed", seeds(0, 150))
def test_nvidia(ws, seed):
    edit_at_random(ws, verifying.nvcc(), random.Random(seed))

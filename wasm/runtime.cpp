// Replaces the C and C++ libraries' ways of dying, which would link in printf and signals only to say why.
#include <cstdlib>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are the libraries' names.
extern "C" void abort() { __builtin_trap(); }
extern "C" void __cxa_pure_virtual() { __builtin_trap(); }
extern "C" void __abort_message(const char* /*format*/, ...) { __builtin_trap(); }

_LIBCPP_BEGIN_NAMESPACE_STD
void __libcpp_verbose_abort(const char* /*format*/, ...) { __builtin_trap(); }
_LIBCPP_END_NAMESPACE_STD
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#include <hello.h>

int main() { return hello(); }

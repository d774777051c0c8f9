int hello();

int main() { return hello(); }

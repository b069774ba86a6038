#include signed

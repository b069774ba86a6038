#include level_pairs

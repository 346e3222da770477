"""The setting `profile`: where the compilers' time and memory went."""

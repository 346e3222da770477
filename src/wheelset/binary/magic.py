"""The bytes with which each kind of binary starts."""

ELF = b"\x7fELF"
PE = b"MZ"
MACHO_THIN = b"\xcf\xfa\xed\xfe"
MACHO_FAT = b"\xca\xfe\xba\xbe"
MACHO_FAT_64 = b"\xca\xfe\xba\xbf"
MACHO = (MACHO_THIN, MACHO_FAT, MACHO_FAT_64)
STATIC_ARCHIVE = b"!<ar"

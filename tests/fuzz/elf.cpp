#include "contents/elf_scanner.h"
#include "target.h"

void cudaimg::fuzz(Bytes input) {
  ElfScanner whole(input.size());
  ElfScanner pieces(input.size());
  try {
    whole.write(input);
    write_in_pieces(pieces, input);
    require(whole.finish() == pieces.finish(), "the size of the pieces does not matter");
  } catch (const Error&) {
    require(false, "no content makes the scanner throw");
  }
}

#include "contents/fatbin_scanner.h"
#include "target.h"

void cudaimg::fuzz(Bytes input) {
  FatbinScanner whole;
  FatbinScanner pieces;
  try {
    whole.write(input);
    write_in_pieces(pieces, input);
  } catch (const Error&) {
    require(false, "no content makes the scanner throw");
  }
  require(whole.code() == pieces.code(), "the size of the pieces does not matter");
}

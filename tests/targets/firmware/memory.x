/* The micro:bit's memory. The LM3S6965 has more RAM at the same address, so this fits both. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  RAM : ORIGIN = 0x20000000, LENGTH = 16K
}

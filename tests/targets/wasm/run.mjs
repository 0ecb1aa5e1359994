// Usage: node run.mjs MODULE.wasm
import { readFileSync } from "node:fs";

function fail(message) {
  console.error(message);
  process.exit(1);
}

const host = {
  set_alarm: (id, millis) => setTimeout(() => wasm.ring_alarm(id), millis),
  pass: () => process.exit(0),
  fail: (start, length) => fail(Buffer.from(wasm.memory.buffer, start, length).toString()),
};
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host });
const wasm = instance.exports;

// After a lost wake-up node would run out of timers, and exit with success.
process.on("beforeExit", () => fail("the batch never finished"));
wasm.start();

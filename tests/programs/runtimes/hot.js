// Spends CPU time in a compiled function, then does to its own perf map what the argument says.
const fs = require("fs");

function hotLoop(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

for (const before = process.cpuUsage(); process.cpuUsage(before).user < 400000; ) hotLoop(1000000);
console.log(process.pid);
if (process.argv[2] === "reuse") {
  const map = `/tmp/perf-${process.pid}.map`;
  const hot = fs.readFileSync(map, "latin1").split("\n").filter((line) => line.includes("hotLoop"));
  const lines = hot.map((line) => `\n${line.replace("hotLoop", "usurper")}\n`).join("");
  // Well past the end, where the runtime goes on writing.
  fs.writeSync(fs.openSync(map, "r+"), lines, fs.statSync(map).size + 1000000);
}

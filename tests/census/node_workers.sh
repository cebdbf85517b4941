#!/bin/bash
# Node.js worker threads hashing and compressing.
# programs: node
# cores: 2
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >workers.js <<'END'
const { Worker, isMainThread, parentPort } = require("worker_threads");
if (isMainThread) {
    for (let i = 0; i < 3; i++)
        new Worker(__filename).on("message", console.log);
} else {
    let digest;
    for (const end = Date.now() + 1000 * process.env.BUSY; Date.now() < end;) {
        const rows = JSON.stringify(Array.from({ length: 50000 }, (_, id) => ({ id, name: `item ${id}` })));
        digest = require("crypto").createHash("sha1").update(require("zlib").deflateSync(rows)).digest("hex");
    }
    parentPort.postMessage(digest);
}
END
watched node workers.js

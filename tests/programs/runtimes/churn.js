// Compiled code, garbage, a worker thread, a child process and V8's own SIGPROF profiler.
const {Worker, isMainThread, parentPort} = require('worker_threads');

function churn() {
    let total = 0;
    for (let round = 0; round < 200000; round++)
        total += JSON.parse(JSON.stringify({digit: round % 10})).digit;
    return total;
}

if (isMainThread) {
    const session = new (require('inspector').Session)();
    session.connect();
    session.post('Profiler.enable');
    session.post('Profiler.start');
    new Worker(__filename).on('message', (theirs) => {
        const total = theirs + churn(), child = require('child_process').spawnSync('sh', ['-c', 'exit 7']);
        session.post('Profiler.stop', (_, {profile}) => console.log(total, child.status, profile.samples.length > 0));
    });
} else {
    parentPort.postMessage(churn());
}

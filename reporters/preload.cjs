// Loaded into every Node process of a check through NODE_OPTIONS.
if (process.env.BATON_REPORTS && require('worker_threads').isMainThread) {
  require('./node-test.cjs');
}

// Loaded into every Node process of a check through NODE_OPTIONS.
if (process.env.BATON_REPORTS && require('worker_threads').isMainThread) {
  const program = (process.argv[1] || '').replace(/\\/g, '/');
  if (/\/(npm|npm-cli|pnpm|yarn)(\.[cm]?js)?$/.test(program)) require('./package-scripts.cjs');
  else if (/\/vitest(\.mjs)?$/.test(program)) require('./vitest.cjs').install();
  else if (/\/_?mocha(\.[cm]?js)?$|\/mocha\/lib\/cli\//.test(program)) require('./mocha.cjs');
  else {
    // These two are also started by other programs, such as react-scripts, or by a test file itself.
    require('./jest.cjs');
    require('./node-test.cjs');
  }
}

import { basename, join } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';

/** What the product loads on first use is loaded from the product's own bundles, by the names that its build gives. */
const fromDist: Plugin = {
  name: 'from-dist',
  setup(builder) {
    builder.onResolve({ filter: /^[^.]|\.vendor$/ }, ({ kind, path, importer }) => {
      if (kind !== 'dynamic-import' || path.startsWith('node:') || importer.includes('node_modules')) return undefined;
      const name = (path.startsWith('.') ? basename(path, '.vendor') : path).replace(/^@/, '').replace(/\W+/g, '-');
      return { path: join(__dirname, '../dist', `lib-${name}.js`), external: true };
    });
  },
};

/** No measured process runs under tsx. The peers' packages load from node_modules, as they ship. */
export async function bundle(outdir: string, minifyEngine: boolean): Promise<void> {
  const programs: BuildOptions[] = [
    { entryPoints: ['contenders/baton.ts'], plugins: [fromDist], minify: minifyEngine },
    { entryPoints: ['server.ts', 'contenders/bare-launch.ts'], minify: true },
    { entryPoints: ['contenders/floor.ts', 'contenders/agents.ts', 'contenders/swarm.ts'], packages: 'external' },
  ];
  const shared: BuildOptions = {
    absWorkingDir: __dirname,
    outbase: __dirname,
    outdir,
    bundle: true,
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    supported: { 'dynamic-import': false },
  };
  await Promise.all(programs.map((options) => build({ ...shared, ...options })));
}

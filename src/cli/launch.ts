import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { batonHome } from '../checkout/home';

// The entry of `baton`. Compiling the bundles is most of a launch, so V8's compiled code is kept between
// launches. Node does that itself only from version 22.

type Module = { exports: unknown };
type Wrapper = (exports: unknown, load: (id: string) => unknown, module: Module, file: string, folder: string) => void;

const cacheFolder = join(batonHome(), 'compiled');
/** Code is kept as far as it has run, so only a launch that runs the engine is worth keeping. */
const worthKeeping = process.argv.some((word) => ['run', 'plan', 'implement', 'resume'].includes(word));
const modules = new Map<string, Module>();

function readCache(name: string, stamp: Buffer): Buffer | undefined {
  try {
    const kept = readFileSync(join(cacheFolder, name));
    return stamp.equals(kept.subarray(0, stamp.length)) ? kept.subarray(stamp.length) : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(name: string, content: Buffer): void {
  const draft = join(cacheFolder, `${name}.${process.pid}`);
  try {
    mkdirSync(cacheFolder, { recursive: true, mode: 0o700 });
    writeFileSync(draft, content, { mode: 0o600, flush: true });
    renameSync(draft, join(cacheFolder, name));
  } catch {
    // The next launch compiles again.
  }
}

function load(id: string): unknown {
  if (!id.startsWith('./')) return require(id);
  const known = modules.get(id);
  if (known) return known.exports;
  const file = join(__dirname, id);
  const { ino, size, ctimeMs } = statSync(file);
  // V8 itself checks only the source's length.
  const stamp = Buffer.from(`${JSON.stringify([file, ino, size, ctimeMs, process.version])}\n`);
  const cachedData = readCache(id, stamp);
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(file, 'utf8')}\n})`;
  const script = new Script(source, { filename: file, cachedData });
  if (worthKeeping && (!cachedData || script.cachedDataRejected)) {
    process.once('exit', () => writeCache(id, Buffer.concat([stamp, script.createCachedData()])));
  }
  const module: Module = { exports: {} };
  modules.set(id, module);
  (script.runInThisContext() as Wrapper)(module.exports, load, module, file, __dirname);
  return module.exports;
}

load('./cli-main.js');

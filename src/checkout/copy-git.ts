import * as fs from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { mapPaced } from '../core/pace';
import { fields, plainGit } from './git';

const AUTHOR = ['user.name=Baton', 'user.email=baton@localhost', 'commit.gpgSign=false'];

/**
 * Makes `copy` a git repository with one commit: the HEAD of `source`, less the files to omit. So `git status` and
 * `git diff` work there, with no history that could hold private text and no tie to the user's repository.
 * If `source` is no repository, or git cannot do this, the copy is left without one.
 */
export async function copyRepository(
  source: string,
  copy: string,
  omit: (absolute: string) => boolean,
  signal: AbortSignal,
): Promise<void> {
  const [theirs, ours] = [source, copy].map((path) => plainGit({ name: '', path }, signal, AUTHOR));
  if (!theirs || !ours || !fs.existsSync(join(source, '.git'))) return;
  const text = async (output: Promise<Buffer | undefined>): Promise<string> => (await output)?.toString().trim() ?? '';
  const places = ['--git-path', 'objects', '--git-path', 'info/exclude'];
  const [format, objects = '', exclude = '', head] = (
    await text(theirs(['rev-parse', '--show-object-format', ...places, 'HEAD']))
  ).split('\n');
  if (!head || !(await ours(['init', '-q', '--template=', `--object-format=${format}`]))) return;

  // The user's objects are read from where they are only until those of the one commit have been packed.
  const folder = join(copy, '.git');
  const alternates = join(folder, 'objects', 'info', 'alternates');
  fs.writeFileSync(alternates, `${resolve(source, objects)}\n`);
  const files = (await ours(['read-tree', head])) && fields(await ours(['ls-files', '-z']));
  const omitted = await mapPaced(files ?? [], (path) =>
    omit(source + sep + path.replaceAll('/', sep)) ? `${path}\0` : '',
  );
  const removed = files && (await ours(['update-index', '--force-remove', '-z', '--stdin'], omitted.join('')));
  const tree = removed && (await text(ours(['write-tree'])));
  const commit = tree && (await text(ours(['commit-tree', tree, '-m', 'The last commit of the workspace'])));
  const pack = [
    'pack-objects',
    '-q',
    '--revs',
    '--window=0',
    '--compression=0',
    join(folder, 'objects', 'pack', 'pack'),
  ];
  const isWhole = commit && (await ours(pack, `${commit}\n`)) && (await ours(['update-ref', 'HEAD', commit]));
  if (!isWhole) return fs.rmSync(folder, { recursive: true });
  fs.rmSync(alternates);
  if (fs.existsSync(resolve(source, exclude)))
    fs.cpSync(resolve(source, exclude), join(folder, 'info', 'exclude'), { dereference: true });
}

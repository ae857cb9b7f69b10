import type { Documents } from '../core/host';
import type { Root, Workspace } from '../core/workspace';
import { Files } from './files';
import { Listing } from './listing';
import { locate } from './locate';
import { nameRoots, prefixOf } from './roots';
import { search } from './search';

export function createWorkspace(options: {
  roots: readonly Root[];
  documents?: Documents;
  /** Else the one on PATH; `false` does without. */
  ripgrep?: string | false;
}): Workspace {
  const { documents } = options;
  const roots = nameRoots(options.roots);
  const files = new Files(roots, documents);
  const listing = new Listing(roots, options.ripgrep);
  return {
    roots,
    locate: (spelling) => locate(roots, spelling),
    inFirstRoot: (relative) => (roots[0] ? prefixOf(roots, roots[0]) : '') + relative,
    readText: (file) => files.readText(file),
    list: ({ glob, signal } = {}) => listing.files(glob, [['--files']], signal),
    findAll: (globs) => listing.findAll(globs),
    search: (query) => search({ roots, listing, documents }, query),
    prepareEdit: async (file, edit) => files.prepareEdit(file, edit),
    prepareWrite: async (file, content) => files.prepareWrite(file, content),
    prepareDelete: async (file) => files.prepareDelete(file),
    apply: (write) => files.apply(write),
  };
}

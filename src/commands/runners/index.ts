import { cargo } from './cargo';
import { go } from './go';
import { junit } from './junit';
import { maven } from './maven';
import { node } from './node';
import { python } from './python';
import type { Runner } from './runner';
import { tap } from './tap';

/** The general formats come last, as they yield to a runner's own report of the same tests. */
export const RUNNERS: readonly Runner[] = [node, python, go, cargo, maven, junit, tap];

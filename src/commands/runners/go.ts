import type { Runner } from './runner';
import { wrapTestCommand } from './stand-in';

export const go: Runner = { prepare: (setup) => wrapTestCommand(setup, 'go') };

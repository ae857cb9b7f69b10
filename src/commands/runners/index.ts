import { node } from './node';
import type { Runner } from './runner';

export const RUNNERS: readonly Runner[] = [node];

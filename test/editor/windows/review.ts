import { LOST_CLICKS, withSlowLine } from '../slow-line';
import { inOneWindow } from './windows';

inOneWindow('review', { prepare: withSlowLine, keybindings: LOST_CLICKS, builtIns: ['json-language-features'] });

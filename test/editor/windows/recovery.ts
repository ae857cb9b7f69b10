import { inOneWindow } from './windows';

inOneWindow('recovery');

import { inOneWindow } from './windows';

inOneWindow('monitor');

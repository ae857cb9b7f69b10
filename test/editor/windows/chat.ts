import { inOneWindow } from './windows';

inOneWindow('chat');

import '../shared/base.css';
import './styles/layout.css';
import './styles/log.css';
import './styles/markdown.css';
import './styles/cards.css';
import './styles/composer.css';
import { render } from 'preact';
import { App } from './app';

const root = document.getElementById('root');
if (root) render(<App />, root);

export { default as iconv } from 'iconv-lite';
export { parse as parseJsonc } from 'jsonc-parser';
export { default as Papa } from 'papaparse';
export { SaxesParser } from 'saxes';

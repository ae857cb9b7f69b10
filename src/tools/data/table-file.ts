import { open, stat } from 'node:fs/promises';
import { extname } from 'node:path';
import { BatonError, messageOf, systemCode } from '../../core/baton-error';
import { openDelimited } from './delimited';
import { openJson } from './json';
import { badFile, firstRows, isFilled, type Sheet } from './sheet';
import { openText, type TextSource } from './text-source';
import { openXlsx } from './xlsx';

const JSON_START = /^\s*(?:```\w*\s*)?(?:\{\s*"|\[\s*(?:[[{]|"[^"\n]*"\s*[,\]]))/;

async function startOf(absolute: string, maxMegabytes: number): Promise<{ size: number; magic: string }> {
  try {
    const stats = await stat(absolute);
    if (!stats.isFile()) throw badFile('It is not a file.');
    if (stats.size > maxMegabytes * 2 ** 20) throw badFile(`It is larger than ${maxMegabytes} MB. Split it.`);
    const file = await open(absolute);
    const { buffer } = await file.read(Buffer.alloc(4), 0, 4, 0).finally(() => file.close());
    return { size: stats.size, magic: buffer.toString('hex') };
  } catch (error) {
    if (error instanceof BatonError) throw error;
    throw badFile(systemCode(error) === 'ENOENT' ? 'There is no such file.' : `It cannot be read: ${messageOf(error)}`);
  }
}

/** Puts first the sheet that people mean: the first with a table on it, past any cover page or empty sheet. */
async function tableFirst(sheets: Sheet[]): Promise<Sheet[]> {
  const sizes: number[] = [];
  for (const sheet of sheets.length > 1 ? sheets.slice(0, 20) : []) {
    const rows = await firstRows(sheet, 50);
    const wide = rows.filter((row) => row.cells.filter(isFilled).length > 1).length;
    sizes.push(wide > 1 ? Number.MAX_SAFE_INTEGER : rows.length);
    if (wide > 1) break;
  }
  const main = sheets[sizes.indexOf(Math.max(...sizes))];
  return main ? [main, ...sheets.filter((sheet) => sheet !== main)] : sheets;
}

/** The tables in a file, the main one first. Its content decides the format, as names often mislead. */
export async function openTableFile(
  absolute: string,
  maxMegabytes: number,
  openPlain: (source: TextSource) => Promise<Sheet> = openDelimited,
  encoding?: string,
): Promise<[Sheet, ...Sheet[]]> {
  const { size, magic } = await startOf(absolute, maxMegabytes);
  if (magic === 'd0cf11e0')
    throw badFile('It is an old .xls workbook, or has a password. Save it as plain xlsx or CSV.');
  const [main, ...others] =
    magic === '504b0304'
      ? await tableFirst(await openXlsx(absolute, size))
      : await textSheets(absolute, openPlain, encoding);
  if (!main) throw badFile('The workbook has no sheets.');
  return [main, ...others];
}

async function textSheets(
  absolute: string,
  openPlain: (source: TextSource) => Promise<Sheet>,
  encoding: string | undefined,
): Promise<Sheet[]> {
  const source = await openText(absolute, encoding);
  const extension = extname(absolute).toLowerCase();
  if (/^\s*(?:%PDF-|<\?xml|<!doctype|<html|<table)/i.test(source.head)) {
    throw badFile('It is a PDF, HTML or XML document. Save the table as CSV, TSV, JSON or xlsx.');
  }
  const byLines = extension === '.jsonl' || extension === '.ndjson';
  if (byLines || extension === '.json' || JSON_START.test(source.head)) return openJson(source, byLines);
  return [await openPlain(source)];
}

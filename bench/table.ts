import { execFile } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { closeData, queryData } from '../src/tools/data/query';

const FILE_BYTES = 100 * 2 ** 20;
const REGIONS = ['North', 'South', 'East', 'West', 'Île-de-France', '서울'];

interface Measure {
  name: string;
  value: number;
  unit: string;
}

interface Report {
  rows: number;
  cents: number;
  exportedRows: number;
  loadMs: number;
  cachedMs: number;
  exportMs: number;
  cpuMs: number;
  peakBytes: number;
}

/** A CSV as a European spreadsheet saves it, and the answers that a query must give. */
function writeTable(file: string): { rows: number; cents: number } {
  appendFileSync(file, 'order_id;customer_id;ordered;region;product;quantity;amount;note\r\n');
  let rows = 0;
  let cents = 0;
  while (statSync(file).size < FILE_BYTES) {
    const lines = Array.from({ length: 5000 }, () => {
      const amount = (++rows * 7919) % 100_000;
      cents += amount;
      const customer = String(rows % 50_000).padStart(6, '0');
      const day = new Date(Date.UTC(2024, 0, 1 + (rows % 700))).toISOString().slice(0, 10);
      const price = (amount / 100).toFixed(2).replace('.', ',');
      return `${rows};${customer};${day};${REGIONS[rows % 6]};Product ${rows % 311};${1 + (rows % 9)};${price};"left at gate ${rows % 97}; signed for"\r\n`;
    });
    appendFileSync(file, lines.join(''));
  }
  return { rows, cents };
}

async function report(absolute: string): Promise<Report> {
  const signal = new AbortController().signal;
  const started = performance.now();
  const totals = await queryData({ absolute, signal, sql: 'SELECT count(*), round(sum(amount) * 100) FROM data' });
  const loaded = performance.now();
  await queryData({ absolute, signal, sql: 'SELECT region, avg(amount) FROM data GROUP BY region' });
  const grouped = performance.now();
  const sorted = await queryData({ absolute, signal, sql: 'SELECT * FROM data ORDER BY amount', exportAs: 'csv' });
  const exported = performance.now();
  await closeData();
  const [rows = NaN, cents = NaN] = totals.table.rows[0]?.map(Number) ?? [];
  return {
    rows,
    cents,
    exportedRows: sorted.table.total,
    loadMs: loaded - started,
    cachedMs: grouped - loaded,
    exportMs: exported - grouped,
    cpuMs: (process.cpuUsage().user + process.cpuUsage().system) / 1000,
    peakBytes: process.resourceUsage().maxRSS * 1024,
  };
}

/** Queries a 100 MB table in a process of its own, so that the peak is the query's. Needs the workers built. */
export async function measureTable(): Promise<Measure[]> {
  const folder = mkdtempSync(join(tmpdir(), 'baton-table-'));
  try {
    const file = join(folder, 'orders.csv');
    const expected = writeTable(file);
    const { stdout } = await promisify(execFile)(process.execPath, [
      '--require',
      require.resolve('tsx/cjs'),
      __filename,
      file,
    ]);
    const seen = JSON.parse(stdout) as Report;
    if (seen.rows !== expected.rows || seen.exportedRows !== expected.rows || seen.cents !== expected.cents) {
      throw new Error(`The 100 MB table gave ${stdout}, not ${JSON.stringify(expected)}.`);
    }
    return [
      { name: '100 MB CSV: load and first query', value: Math.round(seen.loadMs), unit: 'ms' },
      { name: '100 MB CSV: next query', value: Math.round(seen.cachedMs), unit: 'ms' },
      { name: '100 MB CSV: sort and export every row', value: Math.round(seen.exportMs), unit: 'ms' },
      { name: '100 MB CSV: processor time for all three', value: Math.round(seen.cpuMs), unit: 'ms' },
      { name: '100 MB CSV: peak memory', value: Math.round(seen.peakBytes / 2 ** 20), unit: 'MB' },
    ];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

if (require.main === module && process.argv[2]) {
  void report(process.argv[2]).then((seen) => console.log(JSON.stringify(seen)));
}

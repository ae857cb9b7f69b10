import { strToU8, zipSync } from 'fflate';

/** Styles 1 to 5: a date, a date and time, five digits, a time, and a number whose unit has a "d" in it. */
const STYLES = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd hh:mm"/>
  <numFmt numFmtId="165" formatCode="00000"/><numFmt numFmtId="166" formatCode="[Red]0.0&quot; days&quot;"/></numFmts>
  <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
  <cellXfs>${[0, 14, 164, 165, 20, 166].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs></styleSheet>`;

/** A cell is a number, a text (shared), null, or the XML from a `<c>` element's attributes on. */
type Cell = number | string | null | { xml: string };

export function styled(style: number, value: number): Cell {
  return { xml: `s="${style}"><v>${value}</v>` };
}

export function workbook(sheets: Record<string, Cell[][] | string>, { from1904 = false, hidden = '' } = {}) {
  const strings: string[] = [];
  const cellXml = (cell: Cell, place: string) => {
    if (cell === null) return '';
    if (typeof cell === 'string') return `<c r="${place}" t="s"><v>${strings.push(cell) - 1}</v></c>`;
    return `<c r="${place}" ${typeof cell === 'number' ? `><v>${cell}</v>` : cell.xml}</c>`;
  };
  const rowXml = (cells: Cell[], at: number) =>
    `<row r="${at + 1}">${cells.map((cell, column) => cellXml(cell, `${'ABCDEFGHIJ'[column]}${at + 1}`)).join('')}</row>`;
  const names = Object.keys(sheets);
  const parts: Record<string, string> = {};
  Object.values(sheets).forEach((rows, at) => {
    const data = typeof rows === 'string' ? rows : rows.map(rowXml).join('');
    parts[`xl/worksheets/sheet${at}.xml`] = `<worksheet><sheetData>${data}</sheetData></worksheet>`;
  });
  const tabs = names.map(
    (name, at) => `<sheet name="${name}" r:id="r${at}"${name === hidden ? ' state="hidden"' : ''}/>`,
  );
  parts['xl/workbook.xml'] =
    `<workbook><workbookPr date1904="${+from1904}"/><sheets>${tabs.join('')}</sheets></workbook>`;
  parts['xl/_rels/workbook.xml.rels'] = `<Relationships>
    ${names.map((_, at) => `<Relationship Id="r${at}" Type="x/worksheet" Target="worksheets/sheet${at}.xml"/>`).join('')}
    <Relationship Id="s" Type="x/sharedStrings" Target="/xl/sharedStrings.xml"/>
    <Relationship Id="t" Type="x/styles" Target="styles.xml"/></Relationships>`;
  parts['xl/styles.xml'] = STYLES;
  parts['xl/sharedStrings.xml'] =
    `<sst>${strings.map((text) => `<si>${text.startsWith('<') ? text : `<t>${text}</t>`}</si>`).join('')}</sst>`;
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]))));
}

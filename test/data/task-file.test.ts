import assert from 'node:assert/strict';
import iconv from 'iconv-lite';
import { readTaskFile } from '../../src/tools/data/task-file';
import { scratchFolder } from './support';
import { workbook } from './workbook';

const PLAIN = [
  { id: '1', task: 'Sum up: red, green' },
  { id: '2', task: '번역해 주세요' },
];
const RANKED = [
  { id: '007', task: 'Sum up: red, green', priority: 1.5 },
  { id: 'b', task: '번역해 주세요' },
];
const CSV = 'id,task,priority\n007,"Sum up: red, green",1.5\nb,번역해 주세요,\n';

describe('readTaskFile', () => {
  const scratch = scratchFolder();
  const read = (name: string, content: string | Uint8Array) => readTaskFile(scratch.write(name, content));

  const READ: [string, string | Uint8Array, object[]][] = [
    ['lines.txt', '\ufeffSum up: red, green \r\n\r\n번역해 주세요', PLAIN],
    ['no extension', 'Sum up: red, green\n번역해 주세요\n', PLAIN],
    [
      'brackets.txt',
      '[urgent] call\n{name} is late\n',
      [
        { id: '1', task: '[urgent] call' },
        { id: '2', task: '{name} is late' },
      ],
    ],
    ['texts.json', JSON.stringify(PLAIN.map(({ task }) => task)), PLAIN],
    ['texts.jsonl', '"Sum up: red, green"\n{"task": "번역해 주세요"}\n', PLAIN],
    ['numbered.jsonl', '{"id": 1, "prompt": "Sum up: red, green"}\n\n{"id": 2, "prompt": "번역해 주세요"}', PLAIN],
    ['one column.csv', 'Task\nSum up: red, green\n번역해 주세요\n', PLAIN],
    ['titled.csv', 'Tasks\n\ntask\n"Sum up: red, green"\n번역해 주세요\n', PLAIN],
    ['list.json', JSON.stringify(RANKED, null, 2), RANKED],
    ['wrapped.json', JSON.stringify({ tasks: RANKED }), RANKED],
    ['json lines.txt', RANKED.map((task) => JSON.stringify(task)).join('\n'), RANKED],
    ['table.csv', CSV, RANKED],
    ['euc-kr.csv', iconv.encode(CSV, 'euc-kr'), RANKED],
    [
      'excel.csv',
      'Tasks;;\r\n;;\r\n Priority ;TASK;ID;Owner\r\n1,5;Sum up: red, green;007;x\r\n;번역해 주세요;b;y\r\n',
      RANKED,
    ],
    [
      'unicode text.txt',
      iconv.encode('id\ttask\tpriority\n007\tSum up: red, green\t1.5\nb\t번역해 주세요\n', 'utf-16'),
      RANKED,
    ],
    ['book.xlsx', workbook({ S: [['id', 'task', 'priority'], ...RANKED.map((task) => Object.values(task))] }), RANKED],
    ['long id.jsonl', '{"id": 9007199254740993123, "task": "a"}', [{ id: '9007199254740993123', task: 'a' }]],
  ];
  for (const [name, content, tasks] of READ) {
    it(`reads ${name}`, async () => assert.deepEqual(await read(name, content), tasks));
  }

  const REFUSED: [string, string, RegExp][] = [
    ['empty.txt', '\n \n', /empty\.txt: It holds no tasks/],
    ['header only.csv', 'id,task\n', /no tasks/],
    ['twice.csv', 'id,task\na,x\nb,y\na,z\n', /"a" is in both row 2 and row 4/],
    ['position taken.jsonl', '{"id": 2, "task": "x"}\n{"task": "y"}\n', /"2" is in both line 1 and line 2.*position/],
    ['no header.csv', 'Say hello\nSay goodbye\n', /could be a header or a task/],
    ['two candidates.csv', 'id,prompt,text\n1,x,y\n', /which of "id", "prompt", "text" holds the tasks/],
    ['blank task.csv', 'id,task\n1,x\n2,\n', /no task in row 3/],
    ['bare comma.csv', 'id,task\n1,x\n2,red, green\n', /more cells in row 3/],
    ['worded priority.csv', 'task,priority\nx,high\n', /"high" in row 2 is not a number/],
    ['doubtful priority.csv', 'task;priority\nx;1,000\n', /could be 1000 or 1/],
    ['broken.jsonl', '{"task": "x"}\n{"task": "y}\n', /Line 2 is not valid JSON/],
  ];
  for (const [name, content, message] of REFUSED) {
    it(`refuses ${name}, naming the cause`, () => assert.rejects(read(name, content), { code: 'bad_file', message }));
  }
});

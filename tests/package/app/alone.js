import { tensorLayout } from 'tensorferry/inspect';
import { report } from './report.js';

report(async () => tensorLayout({ dtype: 'F32', shape: [2, 3, 4] }));

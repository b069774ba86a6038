import { check } from './check.js';
import { report } from './report.js';

report(check);

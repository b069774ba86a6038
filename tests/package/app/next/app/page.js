'use client';

import { useEffect } from 'react';
import { check } from '../../check.js';
import { report } from '../../report.js';

export default function Page() {
  useEffect(() => void report(check), []);
  return null;
}

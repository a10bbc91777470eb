export { describeIssue } from './issue.js';
export { listOf } from './list.js';

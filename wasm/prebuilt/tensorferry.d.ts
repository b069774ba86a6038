export default function createModule(overrides: object): Promise<unknown>;
